// service PORT: HTTP. Go makes its system calls itself, so the shim cannot reach it.
package main

import (
	"io"
	"log"
	"net/http"
	"os"
)

func main() {
	log.Fatal(http.ListenAndServe("127.0.0.1:"+os.Args[1], http.HandlerFunc(
		func(response http.ResponseWriter, _ *http.Request) {
			io.WriteString(response, `{"ok":true}`)
		})))
}
