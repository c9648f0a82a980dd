package capture

import "testing"

func TestAlignOffsetsForgivesOnlyTheCommit(t *testing.T) {
	const inside = `{"file":"b.1","pos":100,"gtids":"u:1-9","event":2,"row":1,"transaction_id":"u:10"}`
	for _, c := range []struct {
		java, millrace string
		same           bool
	}{
		{inside, `{"gtids":"u:1-10","file":"b.1","pos":300,"millrace_seal":"1-a-b"}`, true},
		{inside, `{"gtids":"u:1-9","file":"b.1","pos":300}`, false},
		{inside, `{"gtids":"u:1-10","file":"b.2","pos":300}`, false},
		{inside, `{"gtids":"u:1-10","file":"b.1","pos":300,"event":2}`, false},
		{`{"file":"b.1","pos":100}`, `{"file":"b.1","pos":100}`, true},
		{`{"file":"b.1","pos":100}`, `{"file":"b.1","pos":300}`, false},
	} {
		java, millrace := AlignOffsets(
			[]Record{{Topic: OffsetTopic, Value: []byte(c.java)}}, []Record{{Topic: OffsetTopic, Value: []byte(c.millrace)}})
		if found := Compare(java, millrace, nil); (len(found) == 0) != c.same {
			t.Errorf("%s and %s: found %q", c.java, c.millrace, found)
		}
	}
}

func TestOnlyTheExtraDigitsOfOldJavaAreForgiven(t *testing.T) {
	for _, c := range []struct {
		java, millrace string
		same           bool
	}{
		{"2.68850004E11", "2.6885E11", true},
		{"-9.1234127445197763E18", "-9.123412744519776E18", true},
		{"2.6885E11", "2.68850004E11", false},
		{"2.68860004E11", "2.6885E11", false},
		{"2.6885000400001E11", "2.6885E11", false},
		{"1.50", "1.5", false},
	} {
		found := Compare([]Record{{Value: []byte(c.java)}}, []Record{{Value: []byte(c.millrace)}}, nil)
		if (len(found) == 0) != c.same {
			t.Errorf("%s and %s: found %q", c.java, c.millrace, found)
		}
	}
}
