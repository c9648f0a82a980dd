package connect

import "strings"

// maxPlans is the size at which a cache is emptied, in case every record brings a new schema.
const maxPlans = 1 << 15

// PlanCache keeps a plan for each key, usually a *Schema or a topic. A plan is whatever can
// be worked out once for all records with that key, such as the positions of fields or an
// output schema. The zero PlanCache is ready to use, by one goroutine at a time.
type PlanCache[K comparable, P any] struct {
	plans    map[K]P
	lastKey  K
	lastPlan P
}

// Get returns the plan for key, and calls build if there is none yet. An error
// is not remembered.
func (c *PlanCache[K, P]) Get(key K, build func(K) (P, error)) (P, error) {
	if c.plans != nil && key == c.lastKey {
		return c.lastPlan, nil
	}
	plan, ok := c.plans[key]
	if !ok {
		if text, isText := any(key).(string); isText { // a record's text would keep its whole batch in memory
			key = any(strings.Clone(text)).(K)
		}
		var err error
		plan, err = build(key)
		if err != nil {
			return plan, err
		}
		if c.plans == nil || len(c.plans) >= maxPlans {
			c.plans = map[K]P{}
		}
		c.plans[key] = plan
	}
	c.lastKey, c.lastPlan = key, plan
	return plan, nil
}
