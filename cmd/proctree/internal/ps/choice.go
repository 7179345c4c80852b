package ps

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/cmdline"
	"github.com/goproctree/go-proctree/internal/ports"
)

// A Choice is what a command line names: pids or ports, and never both.
type Choice struct {
	Pids  []int
	Ports []uint16 // each once
}

// Flag is --port.
func (ch *Choice) Flag() cli.Flag {
	return cmdline.Flag("port", "choose whatever has the ports `N...` bound, over TCP or UDP; repeatable", &ch.Ports, ch.withPorts)
}

// withPorts returns the ports so far, and those in a list with commas.
func (ch *Choice) withPorts(list string) ([]uint16, error) {
	all := ch.Ports
	for text := range strings.SplitSeq(list, ",") {
		port, err := ports.Parse(text)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(all, port) {
			all = append(all, port)
		}
	}
	return all, nil
}

// Read adds c's operands. Those that follow --port are ports too. With --port, a number
// anywhere else may have been meant as a pid, and is refused.
func (ch *Choice) Read(c *cli.Command) (err error) {
	byPort := len(ch.Ports) > 0
	if byPort && c.NArg() != morePorts(c.Root().Args().Slice()) || !byPort && c.NArg() == 0 {
		return cmdline.UsageError(c, errors.New("give either a pid or --port"))
	}
	for _, arg := range c.Args().Slice() {
		if byPort {
			ch.Ports, err = ch.withPorts(arg)
		} else if pid, parseErr := strconv.ParseUint(arg, 10, 31); parseErr != nil || pid == 0 {
			err = fmt.Errorf("%q is not a pid", arg)
		} else {
			ch.Pids = append(ch.Pids, int(pid))
		}
		if err != nil {
			return cmdline.UsageError(c, err)
		}
	}
	return nil
}

// morePorts counts the words that follow the value of a --port, with no flag between.
func morePorts(words []string) (n int) {
	inList := false
	for _, word := range words {
		if flag := strings.TrimLeft(word, "-"); flag != word {
			if inList = flag == "port" || strings.HasPrefix(flag, "port="); flag == "port" {
				n-- // the next word is its value
			}
		} else if inList {
			n++
		}
	}
	return n
}
