// TLS and SASL, from properties with librdkafka's names.

package main

import (
	"crypto/tls"
	"crypto/x509"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

func securityOptions(properties map[string]string) (options []kgo.Opt, err error) {
	user, password := properties["sasl.username"], properties["sasl.password"]
	mechanisms := map[string]sasl.Mechanism{
		"PLAIN":         plain.Auth{User: user, Pass: password}.AsMechanism(),
		"SCRAM-SHA-256": scram.Auth{User: user, Pass: password}.AsSha256Mechanism(),
		"SCRAM-SHA-512": scram.Auth{User: user, Pass: password}.AsSha512Mechanism(),
		"OAUTHBEARER":   oauth.Auth{Token: password}.AsMechanism(),
	}
	if mechanism, found := mechanisms[properties["sasl.mechanism"]]; found {
		options = append(options, kgo.SASL(mechanism))
	}
	if properties["ssl.ca.location"] == "" {
		return options, nil
	}
	config, err := tlsConfig(properties)
	return append(options, kgo.DialTLSConfig(config)), err
}

func tlsConfig(properties map[string]string) (*tls.Config, error) {
	authority, err := os.ReadFile(properties["ssl.ca.location"])
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(authority)
	if err != nil || properties["ssl.key.location"] == "" {
		return config, err
	}
	own, err := tls.LoadX509KeyPair(properties["ssl.certificate.location"], properties["ssl.key.location"])
	config.Certificates = []tls.Certificate{own}
	return config, err
}
