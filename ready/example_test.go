package ready_test

import (
	"context"
	"log"
	"time"

	"github.com/goproctree/go-proctree/proctree"
	"github.com/goproctree/go-proctree/ready"
)

func ExampleStart() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	server := proctree.Command("npm", "start")
	if err := ready.Start(ctx, server, "http://localhost:3000/health"); err != nil {
		log.Fatal(err) // the tree has been stopped
	}
	log.Println("ready")
	if err := server.Stop(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func ExamplePort() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()

	server := proctree.Command("python3", "-m", "http.server", "0")
	if err := server.Start(); err != nil {
		log.Fatal(err)
	}
	port, err := ready.Port(ctx, server)
	log.Println(port, err)
	if err := server.Stop(context.Background()); err != nil {
		log.Fatal(err)
	}
}
