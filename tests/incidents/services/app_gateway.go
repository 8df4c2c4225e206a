// Go's HTTP server before one backend, on loopback.
//
//	app_gateway PORT BACKEND_PORT CONNECTIONS
//
// It passes each path on to the backend, over a pool of at most so many connections.
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strconv"
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	size, err := strconv.Atoi(os.Args[3])
	must(err)
	pool := http.Client{Transport: &http.Transport{MaxConnsPerHost: size, MaxIdleConnsPerHost: size}}
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Args[1])
	must(err)
	fmt.Println("ready")
	must(http.Serve(listener, http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		answer, err := pool.Get("http://127.0.0.1:" + os.Args[2] + request.URL.Path)
		must(err)
		defer answer.Body.Close()
		body, err := io.ReadAll(answer.Body)
		must(err)
		reply.Write(body)
	})))
}
