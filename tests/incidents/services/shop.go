// Go's HTTP server, on loopback.
//
//	shop PORT BACKEND_PORT
//
//	/		makes some garbage, so that the collector runs
//	/locked/PATH	calls PATH of the backend under one sync.Mutex
package main

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
)

var (
	lock    sync.Mutex
	garbage atomic.Value
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func plain(reply http.ResponseWriter, _ *http.Request) {
	garbage.Store(make([]byte, 32*1024))
	io.WriteString(reply, "ok")
}

func locked(reply http.ResponseWriter, request *http.Request) {
	lock.Lock()
	defer lock.Unlock()
	answer, err := http.Get("http://127.0.0.1:" + os.Args[2] + strings.TrimPrefix(request.URL.Path, "/locked"))
	must(err)
	defer answer.Body.Close()
	body, err := io.ReadAll(answer.Body)
	must(err)
	reply.Write(body)
}

func main() {
	http.HandleFunc("/", plain)
	http.HandleFunc("/locked/", locked)
	listener, err := net.Listen("tcp", "127.0.0.1:"+os.Args[1])
	must(err)
	fmt.Println("ready")
	must(http.Serve(listener, nil))
}
