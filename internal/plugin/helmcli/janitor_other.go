//go:build !unix

package helmcli

// startJanitor has no shell to rely on here, so a kill leaves the folder behind.
func startJanitor(string) (stop func()) { return func() {} }
