package valuesschema

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
)

// Amount is a number of pods, or a percentage of them.
type Amount struct {
	Number  int
	Percent bool
}

// ParseAmount reads "3" or "25%".
func ParseAmount(text string) (Amount, bool) {
	digits, percent := strings.CutSuffix(text, "%")
	number, err := strconv.ParseUint(digits, 10, 31)
	return Amount{int(number), percent}, err == nil
}

func (a Amount) String() string {
	if a.Percent {
		return strconv.Itoa(a.Number) + "%"
	}
	return strconv.Itoa(a.Number)
}

// Value returns the amount as a manifest holds it: an int or a string.
func (a Amount) Value() any {
	if a.Percent {
		return a.String()
	}
	return a.Number
}

// MarshalJSON writes the amount as a values file holds it.
func (a Amount) MarshalJSON() ([]byte, error) { return json.Marshal(a.Value()) }

// UnmarshalJSON reads 3 or "25%".
func (a *Amount) UnmarshalJSON(text []byte) error {
	amount, ok := ParseAmount(strings.Trim(string(text), `"`))
	if *a = amount; !ok {
		return fmt.Errorf("%s is neither a number of pods nor a percentage", text)
	}
	return nil
}

// RoundDown returns the amount out of total pods.
func (a Amount) RoundDown(total int) int {
	if a.Percent {
		return a.Number * total / 100
	}
	return a.Number
}

// RoundUp returns the amount out of total pods.
func (a Amount) RoundUp(total int) int {
	if a.Percent {
		return (a.Number*total + 99) / 100
	}
	return a.Number
}
