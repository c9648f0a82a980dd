package source

import (
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestRequestsFollowTheOrderOfBatchesAndEndWithAFailure(t *testing.T) {
	const batches, failing = 200, 150
	synctest.Test(t, func(t *testing.T) {
		random, queue, order := rand.New(rand.NewPCG(1, 0)), make(chan *batch, batches), newBatchOrder()
		for range batches {
			queue <- &batch{inputBytes: random.Int64N(100)}
		}
		close(queue)
		var latest int64 // the order itself keeps encoders from using it at once
		var encoders sync.WaitGroup
		for range maxEncoders {
			encoders.Go(func() {
				for b, number := order.take(queue); b != nil; b, number = order.take(queue) {
					time.Sleep(time.Duration(b.inputBytes))
					var err error
					if number%3 == 0 {
						if err = order.awaitEarlier(number); err == nil {
							if number != latest+3 {
								t.Errorf("batch %d asked after batch %d", number, latest)
							}
							latest = number
						}
					}
					if number == failing {
						err = errors.New("failed")
					}
					order.finish(number, err)
				}
			})
		}
		encoders.Wait()
		if latest != failing {
			t.Errorf("the last request was of batch %d", latest)
		}
	})
}
