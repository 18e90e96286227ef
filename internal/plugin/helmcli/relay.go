package helmcli

import (
	"bytes"
	"crypto/rand"
	"crypto/subtle"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// RelayCommand is the argument with which Helm starts this executable as its
// post-renderer. The executable must then call Relay.
const RelayCommand = "relay"

const (
	// relayVariable holds "address token". Unlike a process's arguments, its
	// environment is hidden from other users.
	relayVariable = "HELM_RESHAPE_RELAY"
	// executableVariable carries a path past Helm 4, which splits a plugin's
	// command at spaces before it expands variables.
	executableVariable = "HELM_RESHAPE_EXECUTABLE"
	relayPluginName    = "helm-reshape-relay"
)

// Relay is the post-renderer that Helm starts under Helm.Run. It hands the
// manifests to the process that started Helm, and prints the answer.
func Relay(in io.Reader, out io.Writer) error {
	address, token, found := strings.Cut(os.Getenv(relayVariable), " ")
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
	if err := gob.NewEncoder(conn).Encode(manifests); err != nil {
		return err
	}
	var reply []byte
	if err := gob.NewDecoder(conn).Decode(&reply); err != nil {
		return fmt.Errorf("`helm reshape` did not answer: %w", err)
	}
	_, err = out.Write(reply)
	return err
}

// relayServer is the end of the relay in the process that started Helm.
type relayServer struct {
	helm       Helm
	listener   net.Listener
	token      string
	postRender PostRender
	pluginsDir TempDir

	mutex sync.Mutex // Held while postRender runs.
	err   error
}

func listenForRelay(helm Helm, postRender PostRender) (*relayServer, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("listening for Helm's post-renderer: %w", err)
	}
	server := &relayServer{helm: helm, listener: listener, token: rand.Text(), postRender: postRender}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go server.answer(conn)
		}
	}()
	return server, nil
}

// answer serves one relay. A broken connection needs no report here: the relay
// fails, and Helm with it.
func (s *relayServer) answer(conn net.Conn) {
	defer func() { _ = conn.Close() }()
	token := make([]byte, len(s.token))
	if _, err := io.ReadFull(conn, token); err != nil || subtle.ConstantTimeCompare(token, []byte(s.token)) != 1 {
		return
	}
	var manifests []byte
	if err := gob.NewDecoder(conn).Decode(&manifests); err != nil {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if manifests, s.err = s.postRender(manifests); s.err != nil {
		return
	}
	if s.helm.Major == 4 && len(bytes.TrimSpace(manifests)) == 0 {
		manifests = []byte("# Helm 4 rejects empty output.\n")
	}
	_ = gob.NewEncoder(conn).Encode(manifests)
}

// attach makes the relay Helm's post-renderer.
func (s *relayServer) attach(cmd *exec.Cmd, args Args) (Args, error) {
	executable, err := os.Executable()
	if err != nil {
		return Args{}, err
	}
	cmd.Env = append(cmd.Env, relayVariable+"="+s.listener.Addr().String()+" "+s.token)
	if s.helm.Major == 3 {
		return args.With("post-renderer", executable).With("post-renderer-args", RelayCommand), nil
	}

	// Helm 4 runs only plugins. This one gets a folder of its own, since Helm 3
	// may share the user's and cannot read it.
	if s.pluginsDir, err = NewTempDir(); err != nil {
		return Args{}, err
	}
	plugin := PostRendererPlugin{Name: relayPluginName, Version: "1.0.0", Command: "$" + executableVariable, Args: []string{RelayCommand}}
	if err := plugin.Write(filepath.Join(s.pluginsDir.Path, plugin.Name)); err != nil {
		return Args{}, err
	}
	linkUsersPlugins(s.pluginsDir.Path)
	cmd.Env = append(cmd.Env, executableVariable+"="+executable, "HELM_PLUGINS="+s.pluginsDir.Path)
	return args.With("post-renderer", plugin.Name), nil
}

// linkUsersPlugins keeps getter plugins working under --dependency-update: Helm 4
// finds none when HELM_PLUGINS lists two folders. Nothing else needs the links,
// so where they cannot be made, as on some Windows accounts, Helm runs without.
func linkUsersPlugins(into string) {
	plugins, _ := filepath.Abs(os.Getenv("HELM_PLUGINS"))
	entries, _ := os.ReadDir(plugins)
	for _, entry := range entries {
		_ = os.Symlink(filepath.Join(plugins, entry.Name()), filepath.Join(into, entry.Name()))
	}
}

func (s *relayServer) failure() error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.err
}

func (s *relayServer) close() {
	_ = s.listener.Close()
	_ = s.pluginsDir.Remove()
	_ = s.failure() // Waits for postRender, so that the caller can read what it wrote.
}
