package cmdline

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/goproctree/go-proctree/cmd/proctree/internal/signals"
	"github.com/goproctree/go-proctree/proctree/driver"
)

var durationUnits = map[string]time.Duration{
	"": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": 24 * time.Hour,
}

// parseDuration accepts Go's durations and GNU timeout's: a number of seconds,
// or of the unit s, m, h or d. Too long a time becomes the longest possible.
func parseDuration(text string) (time.Duration, error) {
	if strings.HasPrefix(text, "-") {
		return 0, errors.New("a duration cannot be negative")
	}
	if d, err := time.ParseDuration(text); err == nil && d > 0 {
		return d, nil
	}
	number := strings.TrimRight(text, "smhd")
	unit, known := durationUnits[text[len(number):]]
	if count, err := strconv.ParseFloat(number, 64); err == nil && known && count >= 0 {
		// Rounding up keeps a tiny timeout from becoming none.
		if nanoseconds := math.Ceil(count * float64(unit)); nanoseconds < math.MaxInt64 {
			return time.Duration(nanoseconds), nil
		}
		return math.MaxInt64, nil
	}
	if _, err := time.ParseDuration(text); err == nil {
		return 0, nil // such as 0ms
	}
	return 0, errors.New("want a duration such as 90s, 1m30s or 1.5")
}

var sizeUnits = map[string]float64{
	"": 1, "B": 1,
	"K": 1 << 10, "KIB": 1 << 10, "KB": 1e3,
	"M": 1 << 20, "MIB": 1 << 20, "MB": 1e6,
	"G": 1 << 30, "GIB": 1 << 30, "GB": 1e9,
	"T": 1 << 40, "TIB": 1 << 40, "TB": 1e12,
}

// ParseSize accepts a number of bytes with the suffixes of GNU's tools: M and
// MiB are powers of 1024, MB of 1000.
func ParseSize(text string) (int64, error) {
	suffix := strings.TrimLeft(text, "0123456789.")
	count, err := strconv.ParseFloat(strings.TrimSuffix(text, suffix), 64)
	unit, known := sizeUnits[strings.ToUpper(suffix)]
	switch bytes := count * unit; {
	case err != nil || !known:
		return 0, errors.New("want a size such as 512M or 1GiB")
	case bytes < 1:
		return 0, errors.New("a size must be at least one byte")
	case bytes >= math.MaxInt64:
		return 0, errors.New("the size is too large")
	default:
		return int64(bytes), nil
	}
}

// ParseCount reads a whole number from 1 up.
func ParseCount(text string) (int, error) {
	count, err := strconv.Atoi(text)
	if err != nil || count < 1 {
		return 0, errors.New("want a whole number from 1 up")
	}
	return count, nil
}

// ParseCPUs reads a positive number of processors.
func ParseCPUs(text string) (float64, error) {
	cpus, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(cpus) || math.IsInf(cpus, 0) || cpus <= 0 {
		return 0, errors.New("want a number above 0, such as 0.5 or 2")
	}
	return cpus, nil
}

// ParsePath refuses an empty path.
func ParsePath(text string) (string, error) {
	if text == "" {
		return "", errors.New("the path is empty")
	}
	return text, nil
}

// ParseSignal accepts TERM, SIGTERM or 15, in either case.
func ParseSignal(text string) (os.Signal, error) {
	if number, err := strconv.Atoi(text); err == nil {
		if number > 0 && signals.Exists(syscall.Signal(number)) {
			return syscall.Signal(number), nil
		}
	} else if sig := signals.Named("SIG" + strings.TrimPrefix(strings.ToUpper(text), "SIG")); sig != 0 {
		return sig, nil
	}
	return nil, errors.New("want a signal of this system, such as TERM, SIGTERM or 15")
}

// A guarantee is a field of Guarantees under the name that users know.
type guarantee struct {
	name  string
	field *bool
}

func guaranteesOf(g *driver.Guarantees) []guarantee {
	return []guarantee{
		{"graceful", &g.Graceful},
		{"tracked", &g.Tracked},
		{"contained", &g.Contained},
		{"dies-with-host", &g.DiesWithHost},
	}
}

// AddGuarantees returns g and the guarantees in a comma-separated list.
func AddGuarantees(g driver.Guarantees, list string) (driver.Guarantees, error) {
	plain := strings.NewReplacer("-", "", "_", "", " ", "")
words:
	for word := range strings.SplitSeq(list, ",") {
		for _, known := range guaranteesOf(&g) {
			if strings.EqualFold(plain.Replace(word), plain.Replace(known.name)) {
				*known.field = true
				continue words
			}
		}
		return g, fmt.Errorf("unknown guarantee %q: want graceful, tracked, contained or dies-with-host", word)
	}
	return g, nil
}

// GuaranteeNames lists what g has, as --require writes it.
func GuaranteeNames(g driver.Guarantees) []string {
	names := []string{}
	for _, known := range guaranteesOf(&g) {
		if *known.field {
			names = append(names, known.name)
		}
	}
	return names
}
