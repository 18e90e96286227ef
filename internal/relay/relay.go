// Package relay carries manifests from the post-renderer that Helm starts to the plugin's process, which
// started Helm and holds the release's values, and carries the result back.
package relay

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
)

const (
	// Command is the argument with which Helm starts the post-renderer, which must then call Run.
	Command = "relay"
	// Variable holds "address token". Unlike a process's arguments, its environment is hidden from other users.
	Variable = "HELM_RESHAPE_RELAY"
)

// Run hands the manifests to the process that started Helm, and prints the answer.
func Run(in io.Reader, out io.Writer) error {
	address, token, found := strings.Cut(os.Getenv(Variable), " ")
	if !found {
		return errors.New("only `helm reshape` can start the relay")
	}
	manifests, err := io.ReadAll(in)
	if err != nil {
		return err
	}
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return fmt.Errorf("`helm reshape` is no longer running: %w", err)
	}
	defer func() { _ = conn.Close() }()
	if _, err := io.WriteString(conn, token); err != nil {
		return err
	}
	if err := Send(conn, manifests); err != nil {
		return err
	}
	if manifests, err = Receive(conn); err != nil {
		return fmt.Errorf("`helm reshape` did not answer: %w", err)
	}
	_, err = out.Write(manifests)
	return err
}

// Send writes the manifests after their length, so that a part is never taken for the whole.
func Send(w io.Writer, manifests []byte) error {
	_, err := w.Write(append(binary.BigEndian.AppendUint64(nil, uint64(len(manifests))), manifests...))
	return err
}

// Receive reads what Send wrote.
func Receive(r io.Reader) ([]byte, error) {
	var length [8]byte
	if _, err := io.ReadFull(r, length[:]); err != nil {
		return nil, err
	}
	manifests := make([]byte, binary.BigEndian.Uint64(length[:]))
	_, err := io.ReadFull(r, manifests)
	return manifests, err
}
