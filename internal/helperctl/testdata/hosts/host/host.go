// Package host is what each kind of host does.
package host

import (
	"errors"
	"fmt"
	"log/slog"
	"os"

	_ "a.example/hosts/canary"

	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Run prints what becomes of a tree on each driver.
func Run() {
	for _, d := range proctree.DefaultDrivers() {
		// Later trees begin with a stub, which this one outlasts.
		for _, seconds := range []string{"0", "0", "0.1"} {
			earlier := proctree.Command("sleep", seconds)
			earlier.Drivers = []proctree.Driver{d}
			if err := earlier.Run(); err != nil && !errors.Is(err, driver.ErrUnavailable) {
				panic(err)
			}
		}
		cmd := proctree.Command("true")
		cmd.Drivers = []proctree.Driver{d}
		cmd.Logger = slog.New(slog.NewTextHandler(os.Stdout, nil))
		if err := cmd.Run(); err != nil {
			fmt.Println(d.Name(), "failed:", err)
		} else {
			fmt.Println(d.Name(), "DiesWithHost:", cmd.Result().Guarantees.DiesWithHost)
		}
	}
}
