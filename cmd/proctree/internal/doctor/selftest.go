package doctor

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"github.com/urfave/cli/v3"

	"github.com/goproctree/go-proctree/proctree"
)

// The doctor's trees consist of this program, run in one of these stages.
const (
	stageExit   = "exit"   // exits at once
	stageRoot   = "root"   // runs stageDetach in a new session, then stays
	stageDetach = "detach" // starts stageDaemon and exits
	stageDaemon = "daemon" // ignores SIGTERM, and stays
)

// A stage that stays writes one byte to stdout, and exits when stdin ends or
// after specimenLifetime.
const (
	specimenName  = "doctor-specimen"
	stayingStages = 2

	// bareArgument after stageRoot gives the daemon an empty environment.
	bareArgument = "bare"
)

// SpecimenCommand is the hidden command that the doctor's trees consist of.
func SpecimenCommand() *cli.Command {
	return &cli.Command{Name: specimenName, Hidden: true, Action: runSpecimen}
}

// specimen returns the command line for a stage.
func specimen(stage string) ([]string, error) {
	self, err := os.Executable()
	return []string{self, specimenName, stage}, err
}

func runSpecimen(_ context.Context, c *cli.Command) error {
	switch stage := c.Args().First(); stage {
	case stageExit:
		return nil
	case stageRoot:
		child, err := nextStage(stageDetach, c.Args().Get(1) == bareArgument)
		if err == nil {
			err = child.Wait()
		}
		if err != nil {
			return err
		}
	case stageDetach:
		_, err := nextStage(stageDaemon, false)
		return err
	case stageDaemon:
		signal.Ignore(syscall.SIGTERM)
	default:
		return fmt.Errorf("unknown stage %q", stage)
	}
	time.AfterFunc(specimenLifetime, func() { os.Exit(1) })
	fmt.Print(".")
	_, err := io.Copy(io.Discard, os.Stdin)
	return err
}

func nextStage(stage string, bare bool) (*exec.Cmd, error) {
	argv, err := specimen(stage)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.SysProcAttr = os.Stdin, os.Stdout, detached()
	if bare {
		cmd.Env = []string{}
	}
	return cmd, cmd.Start()
}

// endDaemon starts a tree that daemonises, stops it, and returns an error if
// anything is left. With bare, the daemon has no environment to be known by.
//
// The backend's word is not taken. Every process of the tree holds one pipe
// open, and only their deaths end it.
func endDaemon(ctx context.Context, options proctree.Options, bare bool) error {
	ctx, cancel := context.WithTimeout(ctx, trialTimeout)
	defer cancel()
	argv, err := specimen(stageRoot)
	if err != nil {
		return err
	}
	if bare {
		argv = append(argv, bareArgument)
	}
	stdin, keepAlive, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdin.Close()
	defer keepAlive.Close() // which ends a survivor
	lifeline, stdout, err := os.Pipe()
	if err != nil {
		return err
	}

	cmd := proctree.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Options, cmd.Stdin, cmd.Stdout = options, stdin, stdout
	cmd.Grace = trialGrace
	err = cmd.Start()
	stdout.Close()
	if err != nil {
		lifeline.Close()
		return err
	}
	ready, allDead := watchLifeline(lifeline)
	select {
	case <-ready:
	case <-cmd.Done():
		return errors.Join(errors.New("the tree ended before its daemon was ready"), cmd.Wait())
	}
	if err := cmd.Stop(ctx); err != nil {
		return err
	}
	select {
	case <-allDead:
		return nil
	case <-time.After(lifelineTimeout):
		return errors.New("the daemon survived its tree")
	}
}
