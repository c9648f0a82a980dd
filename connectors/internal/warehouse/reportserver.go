package warehouse

import (
	"encoding/json"
	"net/http"
	"sync/atomic"

	"github.com/millrace-cdc/millrace/connect"
)

// reportServer publishes the latest report, and serves its suspects.
type reportServer struct{ report atomic.Pointer[report] }

func newReportServer(routes connect.Router) *reportServer {
	s := &reportServer{}
	s.report.Store(&report{suspects: []Suspect{{Kind: unknown, Cause: "the sink has just started", isStarting: true}}})
	routes.Handle("suspect", s)
	return s
}

func (s *reportServer) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	if request.Method != http.MethodGet {
		http.Error(w, "this route takes only GET", http.StatusMethodNotAllowed)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(append([]Suspect{}, s.report.Load().suspects...)) // The client has gone if this fails.
}
