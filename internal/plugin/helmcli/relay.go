package helmcli

import (
	"bytes"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"github.com/helm-reshape/helm-reshape/internal/relay"
)

const (
	// executableVariable carries a path past Helm 4, which splits a plugin's
	// command at spaces before it expands variables.
	executableVariable = "HELM_RESHAPE_EXECUTABLE"
	relayPluginName    = "helm-reshape-relay"
)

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
	manifests, err := relay.Receive(conn)
	if err != nil {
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
	_ = relay.Send(conn, manifests)
}

// attach makes the relay Helm's post-renderer.
func (s *relayServer) attach(cmd *exec.Cmd, args Args) (Args, error) {
	executable, err := PostRendererPath()
	if err != nil {
		return Args{}, err
	}
	cmd.Env = append(cmd.Env, relay.Variable+"="+s.listener.Addr().String()+" "+s.token)
	if s.helm.Major == 3 {
		return args.With("post-renderer", executable).With("post-renderer-args", relay.Command), nil
	}

	// Helm 4 runs only plugins. This one gets a folder of its own, since Helm 3
	// may share the user's and cannot read it.
	if s.pluginsDir, err = NewTempDir(); err != nil {
		return Args{}, err
	}
	plugin := PostRendererPlugin{Name: relayPluginName, Version: "1.0.0", Command: "$" + executableVariable, Args: []string{relay.Command}}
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
	plugins, _ := filepath.Abs(pluginFolders())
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
