package javatime

import (
	"errors"
	"math/rand/v2"
	"testing"
	"time"
)

func TestEveryDateTimeOfMySQLKeepsItsDigits(t *testing.T) {
	format, random := MustDateFormat("yyyy-MM-dd HH:mm:ss.SSSSSS"), rand.New(rand.NewPCG(1, 0))
	for i := range 10000 {
		instant := time.Date(i, 1, 1+random.IntN(365), 0, 0, random.IntN(86400), 1000*random.IntN(1e6), time.UTC)
		want := instant.Format("2006-01-02 15:04:05.000000")
		read, err := format.Parse(want)
		if got := string(format.AppendTime(nil, instant)); got != want || err != nil || !read.Equal(instant) {
			t.Fatalf("%s was written as %s, and read as %v, %v", want, got, read, err)
		}
	}
}

func TestATimeThatDoesNotExistIsNotMoved(t *testing.T) {
	for _, text := range []string{"0000-00-00 00:00:00", "2023-02-29 00:00:00", "2024-04-31 00:00:00", "2024-01-01 24:00:00", "2024-01-01 00:00:60"} {
		if got, err := MustDateFormat("yyyy-MM-dd HH:mm:ss").Parse(text); !errors.Is(err, ErrNoSuchTime) {
			t.Errorf("%s gave %v, %v", text, got, err)
		}
	}
}
