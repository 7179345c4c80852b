package mcpps

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/console"
	"github.com/goproctree/go-proctree/internal/printable"
)

func clean(ctx context.Context, copies []*running, yes bool) error {
	orphans := withState(copies, orphan)
	offers, left := partition(withState(copies, suspect), func(c *running) bool { return c.offered && !yes && console.CanAsk() })
	printCopies("Suspects, which are left alone:", left)
	if len(orphans) == 0 {
		fmt.Println("No orphans were found.")
	}
	printCopies("Orphans:", orphans)
	switch {
	case len(orphans)+len(offers) == 0:
		return nil
	case yes:
		return endAll(ctx, orphans)
	case !console.CanAsk():
		return errors.New("nothing was ended: there is no terminal to ask at, so give --yes")
	}
	chosen := ask(orphans, offers)
	if len(chosen) == 0 {
		fmt.Println("Nothing was ended.")
		return nil
	}
	spareServing(chosen) // the answers may have taken long
	chosen, left = partition(chosen, func(c *running) bool { return c.State == orphan || c.offered })
	printCopies("Now suspects, which are left alone:", left)
	return endAll(ctx, chosen)
}

// ask returns what the user agrees to end: the orphans together, and each offer by itself.
func ask(orphans, offers []*running) (chosen []*running) {
	if len(orphans) > 0 && console.Confirm("End them?") {
		chosen = orphans
	}
	for _, c := range offers {
		printCopies("A suspect:", []*running{c})
		fmt.Println("    It runs:", printable.Command(c.tree.Root().Args))
		if console.Confirm("End it?") {
			chosen = append(chosen, c)
		}
	}
	return chosen
}

func endAll(ctx context.Context, copies []*running) error {
	errs := make([]error, len(copies))
	var stops sync.WaitGroup
	for i, c := range copies {
		stops.Go(func() { errs[i] = c.tree.Stop(ctx) })
	}
	stops.Wait()
	var ended []*running
	for i, c := range copies {
		c.printEnd()
		if errs[i] == nil {
			ended = append(ended, c)
		}
	}
	fmt.Printf("Ended %s.\n", total(ended))
	return errors.Join(errs...)
}

func withState(copies []*running, want state) []*running {
	with, _ := partition(copies, func(c *running) bool { return c.State == want })
	return with
}

func partition(copies []*running, test func(*running) bool) (pass, fail []*running) {
	for _, c := range copies {
		if test(c) {
			pass = append(pass, c)
		} else {
			fail = append(fail, c)
		}
	}
	return pass, fail
}
