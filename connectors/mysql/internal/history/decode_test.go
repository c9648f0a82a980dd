package history_test

import (
	"bytes"
	"encoding/json"
	"testing"
)

func TestAnyLayoutOfARecordGivesTheSameTables(t *testing.T) {
	b := newBinlog(true)
	c := snapshotted(t, b, "CREATE TABLE t (id INT PRIMARY KEY, `\"table\" : {` ENUM('\n    }', '}') DEFAULT '}')")
	c.read(b.write("ALTER TABLE t ADD `\n    \"table\" : {\n      \"` TEXT"))
	for _, indent := range []string{"", " ", "  ", "    "} {
		log := &memoryLog{}
		for _, value := range c.log.values {
			var text bytes.Buffer
			if err := json.Indent(&text, []byte(value), "", indent); err != nil {
				t.Fatal(err)
			}
			log.values = append(log.values, text.String())
		}
		other := *c
		other.log = log
		other.restartedAt(b.offset()).expectCatalog(c.cat)
	}
	c.restartedAt(b.offset()).expectCatalog(c.cat)
}
