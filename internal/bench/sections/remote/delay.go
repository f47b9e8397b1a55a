package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"time"
)

const latency = 30 * time.Millisecond

// startDelay returns the address of a proxy that adds latency to each request. It is a process of its
// own, so that its timers do not wait for the reader's goroutines.
func startDelay(server string) (address string, stop func(), err error) {
	cmd := exec.Command(self(), "-delay", server)
	in, errIn := cmd.StdinPipe()
	out, errOut := cmd.StdoutPipe()
	if err = errors.Join(errIn, errOut); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", nil, err
	}
	_, err = fmt.Fscan(out, &address)
	return address, func() {
		_ = in.Close()
		_ = cmd.Wait()
	}, err
}

func forward(server string) error {
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	fmt.Println(listener.Addr())
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client, server)
		}
	}()
	_, err = io.Copy(io.Discard, os.Stdin)
	return err
}

// relay holds back what the client sends. A request without a body arrives in one read.
func relay(client net.Conn, address string) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(context.Background(), "tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	go func() {
		_, _ = io.Copy(client, server)
		_ = client.Close()
	}()
	request := make([]byte, 64<<10)
	for err == nil {
		var n int
		if n, err = client.Read(request); n > 0 {
			time.Sleep(latency)
			_, err = server.Write(request[:n])
		}
	}
}
