package loan

import (
	"encoding/json"
	"fmt"
	"os"
	"testing"
	"time"
)

func measure[T any](decide func(Input) (T, error), inputs []Input, outcomes []T) float64 {
	start := time.Now()
	for index, input := range inputs {
		outcomes[index], _ = decide(input)
	}
	return time.Since(start).Seconds() / float64(len(inputs))
}

// race prints the least time of each side. Each round is short, so that some are not interrupted.
func race[T comparable](t *testing.T, ours, theirs func(Input) (T, error), inputs []Input) {
	ourOutcomes, theirOutcomes := make([]T, len(inputs)), make([]T, len(inputs))
	ourTime, theirTime := 1.0, 1.0
	for range 1000 {
		ourTime = min(ourTime, measure(ours, inputs, ourOutcomes))
		theirTime = min(theirTime, measure(theirs, inputs, theirOutcomes))
	}
	for index, input := range inputs {
		if mustAgree && ourOutcomes[index] != theirOutcomes[index] {
			t.Fatal(input)
		}
	}
	fmt.Println(ourTime, theirTime)
}

func TestRace(t *testing.T) {
	var documents []map[string]any
	text, _ := os.ReadFile("../../documents.json")
	if err := json.Unmarshal(text, &documents); err != nil {
		t.Fatal(err)
	}
	var inputs []Input
	for _, document := range documents {
		inputs = append(inputs, readInput(document))
	}
	race(t, Decide, decideByPeer, inputs)
}
