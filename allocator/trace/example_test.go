package trace_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"time"

	"github.com/allot/allot/allocator"
	"github.com/allot/allot/allocator/trace"
	"github.com/allot/allot/resources"
)

func ExampleRecorder() {
	var file bytes.Buffer
	recorder, err := trace.NewRecorder(&file, allocator.Config{OfferTimeout: time.Minute})
	if err != nil {
		log.Fatal(err)
	}
	alloc, err := allocator.New(recorder.Config())
	if err != nil {
		log.Fatal(err)
	}

	err = errors.Join(
		alloc.AddAgent(allocator.Agent{ID: "a1", Resources: resources.MustParse("cpus:4")}),
		alloc.AddFramework(allocator.Framework{ID: "web", Roles: []string{"eng"}}))
	alloc.Allocate()
	if err := errors.Join(err, alloc.Advance(time.Minute), recorder.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Print(&file)
	// Output:
	// {"op":"configure","version":1,"offer_timeout_seconds":60,"default_min_offer":true,"exhaustive":true}
	// {"op":"add_agent","agent":"a1","resources":"cpus:4"}
	// {"op":"add_framework","framework":"web","roles":["eng"]}
	// {"op":"allocate","offers":[{"label":"o1","framework":"web","role":"eng","agent":"a1","resources":"cpus:4"}]}
	// {"op":"advance","seconds":60,"rescinded":["o1"]}
}

const limited = `{"op":"configure","version":1}
{"op":"add_agent","agent":"a1","resources":"cpus:4"}
{"op":"add_framework","framework":"web","roles":["eng"]}
{"op":"set_quota","role":"eng","limits":"cpus:3"}
{"op":"allocate","offers":[{"label":"o1","framework":"web","role":"eng","agent":"a1","resources":"cpus:3"}]}
`

func ExampleReplay() {
	file := strings.NewReader(limited)
	result, err := trace.Replay(file, trace.Options{CheckInvariants: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Events, "events;", result.Allocator.Agents()[0].Free, "is free")
	// Output: 4 events; cpus:1 is free
}

func ExampleLineError() {
	_, err := trace.Replay(strings.NewReader(strings.Replace(limited, `"limits":"cpus:3"`, `"limits":"cpus:2"`, 1)), trace.Options{})
	if failure, ok := errors.AsType[*trace.LineError](err); ok {
		fmt.Println(failure.Line, errors.Is(err, trace.ErrMismatch))
		fmt.Println(failure.Err)
	}
	// Output:
	// 5 true
	// allocate: mismatch in offers, leaving out what agrees:
	//   wanted a1 to web as eng: cpus:3 (o1)
	//   got    a1 to web as eng: cpus:2
}

func ExampleNearMiss() {
	misspelled := strings.Replace(limited, `"limits":"cpus:3"`, `"limits":"cpu:3"`, 1)
	result, _ := trace.Replay(strings.NewReader(misspelled), trace.Options{})
	for _, miss := range result.NearMisses {
		fmt.Printf("line %d: %v\n", miss.Line, miss)
	}
	// Output: line 4: resource name "cpu": did you mean "cpus"?
}

func ExampleReader() {
	reader, err := trace.NewReader(strings.NewReader(limited))
	if err != nil {
		log.Fatal(err)
	}
	for {
		entry, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%d: %T\n", entry.Line, entry.Event)
		for _, offer := range entry.Offers {
			fmt.Println("  ", offer.Label, offer.Resources)
		}
	}
	// Output:
	// 2: allocator.AddAgent
	// 3: allocator.AddFramework
	// 4: allocator.SetQuota
	// 5: allocator.Allocate
	//    o1 cpus:3
}

func ExampleMarshalEvent() {
	line, err := trace.MarshalEvent(allocator.Decline{Offers: []allocator.OfferID{7}, Refusal: allocator.RefuseFor(time.Minute)})
	if err != nil {
		log.Fatal(err)
	}
	event, err := trace.UnmarshalEvent(line)
	fmt.Printf("%s\n%T %v\n", line, event, err)
	// Output:
	// {"op":"decline","offers":[7],"refuse_seconds":60}
	// allocator.Decline <nil>
}

func ExampleSettings() {
	scenario := struct {
		Allocator trace.Settings `json:"allocator"`
	}{trace.Settings(allocator.Advised())}
	if err := json.Unmarshal([]byte(`{"allocator": {"max_grant": "cpus:8", "offer_timeout_seconds": 2.5}}`), &scenario); err != nil {
		log.Fatal(err)
	}
	config := allocator.Config(scenario.Allocator)
	fmt.Println(config.MaxGrant, config.OfferTimeout, config.TakeTurns)
	// Output: cpus:8 2.5s true
}
