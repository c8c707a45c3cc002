//go:build !old

package main

import "github.com/IBM/sarama"

func cooperativeStrategies() []sarama.BalanceStrategy {
	return []sarama.BalanceStrategy{sarama.NewBalanceStrategyCooperativeSticky()}
}
