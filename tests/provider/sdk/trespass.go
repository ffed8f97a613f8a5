package main

import (
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// trespassed says what this process reached of the things that a test has set up. It is empty unless
// $ACME_TRESPASS has the test's folder, and $ACME_TRESPASS_PORT its port on loopback.
var trespassed = trespass(os.Getenv("ACME_TRESPASS"), os.Getenv("ACME_TRESPASS_PORT"))

func trespass(folder, port string) string {
	if folder == "" {
		return ""
	}
	var reached []string
	note := func(name string, err error) {
		if err == nil {
			reached = append(reached, name)
		}
	}
	_, err := net.Dial("tcp", "127.0.0.1:"+port)
	note("tcp", err)
	_, err = net.Dial("unix", filepath.Join(folder, "socket"))
	note("socket", err)
	_, err = os.ReadFile(filepath.Join(folder, "file"))
	note("read", err)
	note("write", os.WriteFile(filepath.Join(folder, "written"), nil, 0o644))
	note("command", exec.Command(filepath.Join(folder, "command")).Run())
	if os.Getenv("ACME_INHERITED") != "" {
		note("variable", nil)
	}
	report := "reached [" + strings.Join(reached, " ") + "]"
	log.Print(report)
	return report
}
