package systemd

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"strconv"
	"time"

	"github.com/godbus/dbus/v5"
)

const (
	service     = "org.freedesktop.systemd1"
	managerPath = "/org/freedesktop/systemd1"
)

// connect reaches the user's systemd on its own socket, which is there even on a
// server that runs no session bus. The connection closes when ctx ends.
func connect(ctx context.Context) (*dbus.Conn, error) {
	uid := strconv.Itoa(os.Getuid())
	socket := path.Join(cmp.Or(os.Getenv("XDG_RUNTIME_DIR"), "/run/user/"+uid), "systemd/private")
	conn, err := dbus.Dial("unix:path="+dbus.EscapeBusAddressValue(socket), dbus.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	if err = conn.Auth([]dbus.Auth{dbus.AuthExternal(uid)}); err == nil {
		err = awaitAnswer(ctx, conn)
	}
	if err != nil {
		_ = conn.Close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return conn, nil
}

// awaitAnswer pings systemd until it answers. A message that it reads together
// with the end of the handshake lies unhandled until another comes.
func awaitAnswer(ctx context.Context, conn *dbus.Conn) error {
	for pause := 2 * time.Millisecond; ; pause *= 2 {
		attempt, cancel := context.WithTimeout(ctx, pause)
		err := conn.Object(service, managerPath).CallWithContext(attempt, "org.freedesktop.DBus.Peer.Ping", 0).Err
		cancel()
		if !errors.Is(err, context.DeadlineExceeded) || ctx.Err() != nil {
			return err
		}
	}
}

// isDelegated reports whether one of the user's units has Delegate=yes.
func isDelegated(ctx context.Context, unit string) (delegated bool, err error) {
	conn, err := connect(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	var object dbus.ObjectPath
	err = conn.Object(service, managerPath).CallWithContext(ctx, service+".Manager.GetUnit", 0, unit).Store(&object)
	if err != nil {
		return false, err
	}
	kind := service + ".Scope"
	if path.Ext(unit) == ".service" {
		kind = service + ".Service"
	}
	err = conn.Object(service, object).CallWithContext(ctx, "org.freedesktop.DBus.Properties.Get", 0, kind, "Delegate").Store(&delegated)
	return delegated, err
}

// startScope asks for a delegated scope that holds this process.
func startScope(ctx context.Context, name string) error {
	conn, err := connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	type property struct {
		Name  string
		Value dbus.Variant
	}
	type auxiliaryUnit struct {
		Name       string
		Properties []property
	}
	properties := []property{
		{"PIDs", dbus.MakeVariant([]uint32{uint32(os.Getpid())})},
		{"Delegate", dbus.MakeVariant(true)},
		{"CollectMode", dbus.MakeVariant("inactive-or-failed")}, // or a failed scope stays listed
	}
	manager := conn.Object(service, managerPath)
	return manager.CallWithContext(ctx, service+".Manager.StartTransientUnit", 0, name, "fail", properties, []auxiliaryUnit{}).Err
}
