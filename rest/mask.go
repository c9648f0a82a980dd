package rest

import (
	"bytes"
	"encoding/json"
	"net/http"

	"github.com/millrace-cdc/millrace/connect"
	"github.com/millrace-cdc/millrace/internal/runtime/spec"
	"github.com/millrace-cdc/millrace/internal/runtime/state"
	"github.com/millrace-cdc/millrace/rest/internal/peer"
	"github.com/millrace-cdc/millrace/rest/internal/web"
)

// masker hides the secrets in a reply from every caller but an admin. The console's errors are masked for an admin too.
type masker struct {
	spec    *spec.Worker
	configs Configs
}

// config returns what the caller may see of a connector's config.
func (m masker) config(r *web.Request, config connect.Props) connect.Props {
	if r.Role == web.Admin {
		return config
	}
	return m.spec.Masker().Config(config)
}

// taskConfig returns what the caller may see of the config of one of a connector's tasks.
func (m masker) taskConfig(r *web.Request, config connect.Props, connector state.Connector) connect.Props {
	if r.Role == web.Admin {
		return config
	}
	return m.spec.Masker().Task(config, connector.Config, connector.TasksConfig)
}

// text returns what the caller may see of a message or a trace that is about a connector.
func (m masker) text(r *web.Request, connector, text string) string {
	if r.Role == web.Admin && !r.IsConsole() {
		return text
	}
	stored := m.configs.LastRead(connector)
	// What the caller has written is never masked, or a mask would tell the caller that a guess at a secret is right.
	written := connect.Props{"path": r.URL.Path}
	if r.SentConfig == nil {
		written["body"] = string(r.RawBody)
	}
	return m.spec.MaskText(text, stored.Config, stored.TasksConfig, r.SentConfig, written)
}

// forwarded masks another worker's answer, since a Java worker masks nothing.
// The answer of a task's own route passes as it is: it comes from a Millrace worker, which has masked it.
func (m masker) forwarded(r *web.Request, answer *peer.Answer) {
	if r.Role == web.Admin || r.Param("route") != "" || len(answer.Body) == 0 {
		return
	}
	var body any
	decoder := json.NewDecoder(bytes.NewReader(answer.Body))
	decoder.UseNumber()
	if decoder.Decode(&body) != nil {
		answer.Body = []byte(m.text(r, r.Subject(), string(answer.Body)))
		return
	}
	m.members(r, body)
	answer.Body = web.JSON(body)
}

// members masks, in place, the messages, traces and configs at any depth of a decoded JSON value.
func (m masker) members(r *web.Request, value any) {
	switch value := value.(type) {
	case []any:
		for _, element := range value {
			m.members(r, element)
		}
	case map[string]any:
		for name, member := range value {
			if text, ok := member.(string); ok && (name == "message" || name == "trace") {
				value[name] = m.text(r, r.Subject(), text)
			} else if object, ok := member.(map[string]any); ok && name == "config" {
				value[name] = m.config(r, propsOf(object))
			} else {
				m.members(r, member)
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

// errorMasker masks the errors that a task's own route answers with.
type errorMasker struct {
	statusRecorder
	mask func(text string) string
}

func (e *errorMasker) WriteHeader(status int) {
	if status >= http.StatusBadRequest {
		e.Header().Del("Content-Length")
	}
	e.statusRecorder.WriteHeader(status)
}

func (e *errorMasker) Write(text []byte) (int, error) {
	if e.status < http.StatusBadRequest {
		return e.ResponseWriter.Write(text)
	}
	_, err := e.ResponseWriter.Write([]byte(e.mask(string(text))))
	return len(text), err
}
