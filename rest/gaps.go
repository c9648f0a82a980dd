package rest

func (a *api) gaps(r *request) (reply, error) {
	gaps, err := a.worker.Gaps(r.Context(), r.connector())
	return ok(gaps), err
}

func (a *api) acknowledgeGaps(r *request) (reply, error) {
	gaps, err := a.worker.AcknowledgeGaps(r.Context(), r.connector())
	return ok(gaps), err
}
