package terminal

import "golang.org/x/sys/windows"

// A Terminal is this process's console. A nil *Terminal is none: it answers
// every question with false, and does nothing.
type Terminal struct{ input windows.Handle }

// Open returns the console, or nil.
func Open() *Terminal {
	input, err := windows.CreateFile(windows.StringToUTF16Ptr("CONIN$"), windows.GENERIC_READ|windows.GENERIC_WRITE,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		return nil
	}
	return &Terminal{input}
}

// Foreground reports whether there is a console, which has no background.
func (t *Terminal) Foreground() bool { return t != nil }

// Interactive reports whether a program is reading the console key by key, as
// an editor or a REPL's prompt does.
func (t *Terminal) Interactive() bool {
	var mode uint32
	return t != nil && windows.GetConsoleMode(t.input, &mode) == nil && mode&windows.ENABLE_LINE_INPUT == 0
}

// Size returns the size in characters of the window that stdout goes to, or zeros.
func (t *Terminal) Size() (rows, cols int) {
	var info windows.ConsoleScreenBufferInfo
	if t == nil || windows.GetConsoleScreenBufferInfo(windows.Stdout, &info) != nil {
		return 0, 0
	}
	return int(info.Window.Bottom-info.Window.Top) + 1, int(info.Window.Right-info.Window.Left) + 1
}

// PassKeys delivers each key as it is typed, with no echo and no signal, until
// restore is called. Meanwhile keys and stdout use a terminal's escape sequences.
func (t *Terminal) PassKeys() (restore func()) {
	if t == nil {
		return func() {}
	}
	restoreInput := changeMode(t.input, windows.ENABLE_VIRTUAL_TERMINAL_INPUT,
		windows.ENABLE_LINE_INPUT|windows.ENABLE_ECHO_INPUT|windows.ENABLE_PROCESSED_INPUT)
	restoreOutput := changeMode(windows.Stdout, windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING, 0)
	return func() {
		restoreInput()
		restoreOutput()
	}
}

func changeMode(console windows.Handle, on, off uint32) (restore func()) {
	var old uint32
	if windows.GetConsoleMode(console, &old) != nil || windows.SetConsoleMode(console, old&^off|on) != nil {
		return func() {}
	}
	return func() { _ = windows.SetConsoleMode(console, old) }
}
