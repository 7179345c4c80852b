// Package host is what each kind of host does.
package host

import (
	"fmt"
	"log/slog"
	"os"

	_ "a.example/hosts/canary"

	"github.com/goproctree/go-proctree/proctree"
)

// Run prints what becomes of a tree on each driver.
func Run() {
	for _, d := range proctree.DefaultDrivers() {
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
