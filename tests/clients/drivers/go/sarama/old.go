//go:build old

package main

import "github.com/IBM/sarama"

func cooperativeStrategies() []sarama.BalanceStrategy {
	panic("this release of sarama has only eager rebalances")
}
