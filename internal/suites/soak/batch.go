package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"sync"
	"time"

	"github.com/goproctree/go-proctree/internal/testkit/fixture"
)

// batchTime is far below a fixture's lifetime, so that a survivor is still
// there to be found when its batch is judged.
const batchTime = 10 * time.Second

// A round runs on a board of its own, and returns what went wrong.
type round func(number int, b fixture.Board) error

// runBatch runs the rounds from first until limit or for batchTime, among
// bystanders, and then looks for survivors in the whole process table. It
// returns the number of the next round.
func runBatch(ctx context.Context, first, limit, parallel int, run round) (next int, err error) {
	board, err := fixture.MakeBoard(fastDirectory())
	if err != nil {
		return first, err
	}
	defer func() { err = errors.Join(err, board.Sweep()) }()
	for _, how := range []fixture.How{fixture.Plain, fixture.NewSession} {
		bystander, startErr := fixture.StartBystander(how)
		if startErr != nil {
			return first, startErr
		}
		defer func() { err = errors.Join(err, bystander.Dismiss()) }()
	}

	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var rounds sync.WaitGroup
	slots := make(chan struct{}, parallel)
	end := time.Now().Add(batchTime)
	for next = first; next < limit && ctx.Err() == nil && time.Now().Before(end); next++ {
		slots <- struct{}{}
		number := next
		rounds.Go(func() {
			defer func() { <-slots }()
			b, err := board.Sub(strconv.Itoa(number))
			if err == nil {
				err = run(number, b)
			}
			if err != nil {
				fail(fmt.Errorf("round %d: %w", number, err))
			}
		})
	}
	rounds.Wait()
	if err := context.Cause(ctx); err != nil {
		return next, err
	}
	living, err := board.Living()
	if len(living) > 0 {
		err = fmt.Errorf("survivors of rounds %d to %d: %v", first, next-1, living)
	}
	return next, err
}

// fastDirectory returns a directory in memory, or "" for the temporary one.
func fastDirectory() string {
	const shm = "/dev/shm"
	if _, err := os.Stat(shm); err == nil && runtime.GOOS == "linux" {
		return shm
	}
	return ""
}

// between returns a duration whose every order of magnitude is as likely.
func between(r *rand.Rand, low, high time.Duration) time.Duration {
	return time.Duration(float64(low) * math.Pow(float64(high)/float64(low), r.Float64()))
}

func pick[T any](r *rand.Rand, choices []T) T { return choices[r.IntN(len(choices))] }
