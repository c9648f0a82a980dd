package rest

import (
	"bytes"
	"encoding/json"
	"net/http"

	"github.com/millrace-cdc/millrace/connect"
)

// maskConfig returns what the caller may see of a connector's config.
func (a *api) maskConfig(r *request, config connect.Props) connect.Props {
	if r.role == admin {
		return config
	}
	return a.spec.Masker().Config(config)
}

// maskText returns what the caller may see of a message or a trace that is about a connector.
func (a *api) maskText(r *request, connector, text string) string {
	if r.role == admin {
		return text
	}
	// The masker leaves alone what the caller has written, or it would tell a right guess from a wrong one.
	stored, written := a.worker.LastRead(connector), connect.Props{"path": r.URL.Path}
	if r.sent == nil {
		written["body"] = string(r.body)
	}
	return a.spec.MaskText(text, stored.Config, stored.TasksConfig, r.sent, written)
}

// maskRelayed masks another worker's reply, since Java's masks nothing. What a task's own route has answered passes as it is.
func (a *api) maskRelayed(r *request, answer *peerReply) {
	if r.role == admin || r.param("route") != "" || len(answer.body) == 0 {
		return
	}
	var body any
	decoder := json.NewDecoder(bytes.NewReader(answer.body))
	decoder.UseNumber()
	if decoder.Decode(&body) != nil {
		answer.body = []byte(a.maskText(r, r.subject(), string(answer.body)))
		return
	}
	a.maskMembers(r, body)
	answer.body = jsonOf(body)
}

func (a *api) maskMembers(r *request, value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			a.maskMembers(r, element)
		}
	case map[string]any:
		for name, member := range value {
			if text, ok := member.(string); ok && (name == "message" || name == "trace") {
				value[name] = a.maskText(r, r.subject(), text)
			} else if object, ok := member.(map[string]any); ok && name == "config" {
				value[name] = a.maskConfig(r, propsOf(object))
			} else {
				a.maskMembers(r, member)
			}
		}
	}
}

func propsOf(object map[string]any) connect.Props {
	props := connect.Props{}
	for key, value := range object {
		if text, ok := value.(string); ok {
			props[key] = text
		}
	}
	return props
}

// failureMasker masks the errors that a task's own route answers with.
type failureMasker struct {
	statusRecorder
	mask func(text string) string
}

func (f *failureMasker) WriteHeader(status int) {
	if status >= http.StatusBadRequest {
		f.Header().Del("Content-Length")
	}
	f.statusRecorder.WriteHeader(status)
}

func (f *failureMasker) Write(text []byte) (int, error) {
	if f.status < http.StatusBadRequest {
		return f.ResponseWriter.Write(text)
	}
	_, err := f.ResponseWriter.Write([]byte(f.mask(string(text))))
	return len(text), err
}
