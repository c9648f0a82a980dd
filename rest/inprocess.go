package rest

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"

	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// inProcess calls Connect's routes for the caller of one of the console's. They check the request, and
// forward it to the worker that can serve it, even if that is Java's and lacks the console's routes.
type inProcess struct {
	routes http.Handler
	outer  *web.Request
}

// outerKey finds the console's request in the context of one that is made for it.
type outerKey struct{}

// Call implements [connectapi.Caller]. A refusal is a [*web.Error].
func (p inProcess) Call(ctx context.Context, method, path string, body, out any) error {
	var content []byte
	if body != nil {
		content = web.JSON(body)
	}
	request, err := http.NewRequestWithContext(context.WithValue(ctx, outerKey{}, p.outer), method, path, bytes.NewReader(content))
	if err != nil {
		return err
	}
	request.Header["Authorization"] = p.outer.Header["Authorization"]
	reply := &bufferedReply{header: http.Header{}, status: http.StatusOK}
	p.routes.ServeHTTP(reply, request)
	decoder := json.NewDecoder(&reply.body)
	decoder.UseNumber()
	if reply.status >= http.StatusMultipleChoices {
		refusal := &web.Error{Code: reply.status, Message: http.StatusText(reply.status)}
		_ = decoder.Decode(refusal) // The status is enough if the body has no message.
		return refusal
	}
	if out == nil {
		return nil
	}
	return decoder.Decode(out)
}

// bufferedReply implements [http.ResponseWriter].
type bufferedReply struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (b *bufferedReply) Header() http.Header            { return b.header }
func (b *bufferedReply) WriteHeader(status int)         { b.status = status }
func (b *bufferedReply) Write(text []byte) (int, error) { return b.body.Write(text) }
