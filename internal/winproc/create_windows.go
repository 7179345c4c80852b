package winproc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/goproctree/go-proctree/internal/environ"
	"github.com/goproctree/go-proctree/proctree/driver"
)

// Placement is where a new process is put.
type Placement struct {
	Job      windows.Handle // if not 0, the process is created inside this job
	NewGroup bool           // the process leads a console process group
}

// create is syscall.StartProcess with one addition that package syscall has no
// field for: the job is an attribute of the creation itself, so the process is
// never outside it, even if the host dies in the middle.
func create(spec *driver.Spec, at Placement) (*Process, error) {
	var attr syscall.SysProcAttr
	if spec.SysProcAttr != nil {
		attr = *spec.SysProcAttr
	}
	if len(spec.Files) != 3 {
		return nil, fmt.Errorf("%w: on Windows a child gets no files beyond the standard three", errors.ErrUnsupported)
	}
	if attr.CmdLine == "" {
		attr.CmdLine = commandLine(spec.Args)
	}
	attr.CreationFlags = creationFlags(attr.CreationFlags, at.NewGroup, HasConsole() || OnPseudoConsole(spec.Files))

	startup, err := newStartup(spec.Files, &attr, at.Job)
	if err != nil {
		return nil, err
	}
	defer startup.close()

	info, err := createProcess(spec, &attr, startup)
	if err != nil {
		if at.Job != 0 && jobsFault(spec.Path, err) {
			return nil, fmt.Errorf("%w: the root cannot be created in a job: %w", driver.ErrUnavailable, err)
		}
		return nil, &fs.PathError{Op: "fork/exec", Path: spec.Path, Err: err}
	}
	closeHandle(info.Thread)
	return &Process{Pid: int(info.ProcessId), handle: info.Process}, nil
}

func createProcess(spec *driver.Spec, attr *syscall.SysProcAttr, s *startup) (info windows.ProcessInformation, err error) {
	path, pathErr := windows.UTF16PtrFromString(spec.Path)
	line, lineErr := windows.UTF16PtrFromString(attr.CmdLine)
	dir, dirErr := windows.UTF16PtrFromString(spec.Dir)
	env, envErr := environmentBlock(spec.Env)
	if errors.Join(pathErr, lineErr, dirErr, envErr) != nil {
		return info, syscall.EINVAL // a NUL
	}
	if spec.Dir == "" {
		dir = nil
	}
	process := (*windows.SecurityAttributes)(unsafe.Pointer(attr.ProcessAttributes))
	thread := (*windows.SecurityAttributes)(unsafe.Pointer(attr.ThreadAttributes))
	flags := attr.CreationFlags | windows.CREATE_UNICODE_ENVIRONMENT | windows.EXTENDED_STARTUPINFO_PRESENT
	if attr.Token != 0 {
		err = windows.CreateProcessAsUser(windows.Token(attr.Token), path, line, process, thread,
			s.inherits, flags, &env[0], dir, &s.info.StartupInfo, &info)
	} else {
		err = windows.CreateProcess(path, line, process, thread, s.inherits, flags, &env[0], dir, &s.info.StartupInfo, &info)
	}
	return info, err
}

// jobsFault reports whether the job may be why the program at path did not
// start. A job that cannot nest in the host's gives the same error as a program
// that may not be run.
func jobsFault(path string, err error) bool {
	if errors.Is(err, windows.ERROR_NOT_SUPPORTED) {
		return true
	}
	name, nameErr := windows.UTF16PtrFromString(path)
	if nameErr != nil || !errors.Is(err, windows.ERROR_ACCESS_DENIED) {
		return false
	}
	program, err := windows.CreateFile(name, windows.GENERIC_EXECUTE,
		windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE, nil, windows.OPEN_EXISTING, 0, 0)
	if err != nil {
		return false
	}
	closeHandle(program)
	return true
}

func commandLine(args []string) string {
	words := make([]string, len(args))
	for i, arg := range args {
		words[i] = syscall.EscapeArg(arg)
	}
	return strings.Join(words, " ")
}

// environmentBlock encodes env, sorted by name as CreateProcess asks.
func environmentBlock(env []string) ([]uint16, error) {
	if len(env) == 0 {
		return []uint16{0, 0}, nil
	}
	key := func(entry string) string {
		name, _, _ := environ.Split(entry)
		return environ.Key(name)
	}
	env = slices.Clone(env)
	slices.SortStableFunc(env, func(a, b string) int { return strings.Compare(key(a), key(b)) })

	var block []uint16
	for _, entry := range env {
		encoded, err := windows.UTF16FromString(entry)
		if err != nil {
			return nil, err
		}
		block = append(block, encoded...)
	}
	return append(block, 0), nil
}

// A startup is a STARTUPINFOEX and the resources that it refers to.
type startup struct {
	info       windows.StartupInfoEx
	inherits   bool
	attributes *windows.ProcThreadAttributeListContainer
	parent     windows.Handle   // the process that the child inherits from
	copies     []windows.Handle // inheritable copies of the standard files, in parent
}

func newStartup(files []*os.File, attr *syscall.SysProcAttr, job windows.Handle) (*startup, error) {
	const mostAttributes = 4
	attributes, err := windows.NewProcThreadAttributeList(mostAttributes)
	if err != nil {
		return nil, os.NewSyscallError("InitializeProcThreadAttributeList", err)
	}
	s := &startup{attributes: attributes, parent: windows.CurrentProcess()}
	if err := s.fill(files, attr, job); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *startup) fill(files []*os.File, attr *syscall.SysProcAttr, job windows.Handle) error {
	const attributeJobList = 0x0002000d // PROC_THREAD_ATTRIBUTE_JOB_LIST

	s.info.Cb = uint32(unsafe.Sizeof(s.info))
	s.info.ProcThreadAttributeList = s.attributes.List()
	s.info.Flags = windows.STARTF_USESTDHANDLES
	if attr.HideWindow {
		s.info.Flags |= windows.STARTF_USESHOWWINDOW
		s.info.ShowWindow = windows.SW_HIDE
	}
	if job != 0 {
		if err := s.set(attributeJobList, job); err != nil {
			return fmt.Errorf("%w: creating a process in a job needs Windows 10: %w", driver.ErrUnavailable, err)
		}
	}
	if attr.ParentProcess != 0 {
		s.parent = windows.Handle(attr.ParentProcess)
		if err := s.set(windows.PROC_THREAD_ATTRIBUTE_PARENT_PROCESS, s.parent); err != nil {
			return err
		}
	}
	if err := s.connect(files); err != nil {
		return err
	}

	// The list keeps the child from inheriting the pipes of trees that start at
	// the same time. One null handle in it would void it.
	inherited := slices.Clone(s.copies)
	for _, h := range attr.AdditionalInheritedHandles {
		if h != 0 {
			inherited = append(inherited, windows.Handle(h))
		}
	}
	if s.inherits = len(inherited) > 0 && !attr.NoInheritHandles; !s.inherits {
		return nil
	}
	return s.set(windows.PROC_THREAD_ATTRIBUTE_HANDLE_LIST, inherited...)
}

// connect gives the child its standard files. The slots of a pseudo-console stay
// null, and the system fills them.
func (s *startup) connect(files []*os.File) error {
	console := pseudoConsoleOf(files)
	for i, slot := range []*windows.Handle{&s.info.StdInput, &s.info.StdOutput, &s.info.StdErr} {
		if console != nil && files[i] == console.File {
			continue
		}
		if err := s.share(files[i], slot); err != nil {
			return err
		}
	}
	if console != nil {
		return console.attach(s)
	}
	return nil
}

// share puts an inheritable copy of f's handle in slot. The standard files of a
// host without a console have no handle, and leave slot null.
func (s *startup) share(f *os.File, slot *windows.Handle) error {
	defer runtime.KeepAlive(f)
	h := windows.Handle(f.Fd())
	if h == 0 || f == nil {
		return nil
	}
	if h == windows.InvalidHandle { // which DuplicateHandle would take for the host itself
		return fmt.Errorf("pass %s to the child: %w", f.Name(), os.ErrClosed)
	}
	if err := windows.DuplicateHandle(windows.CurrentProcess(), h, s.parent, slot, 0, true, windows.DUPLICATE_SAME_ACCESS); err != nil {
		return fmt.Errorf("pass %s to the child: %w", f.Name(), err)
	}
	s.copies = append(s.copies, *slot)
	return nil
}

func (s *startup) set(attribute uintptr, handles ...windows.Handle) error {
	size := uintptr(len(handles)) * unsafe.Sizeof(handles[0])
	return os.NewSyscallError("UpdateProcThreadAttribute", s.attributes.Update(attribute, unsafe.Pointer(&handles[0]), size))
}

func (s *startup) close() {
	s.attributes.Delete()
	for _, h := range s.copies {
		_ = windows.DuplicateHandle(s.parent, h, 0, nil, 0, false, windows.DUPLICATE_CLOSE_SOURCE)
	}
}
