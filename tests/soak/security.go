// What --secure adds: TLS and SCRAM on every listener, with one certificate and one user for all.

package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/scram"
)

const user = "soak"

type security struct {
	protocol      string
	settings      []string
	formatFlags   []string
	password      string
	clientOptions []kgo.Opt
	// trusted is nil for plaintext.
	trusted *x509.CertPool
}

var plaintext = security{protocol: "PLAINTEXT"}

func lockDown(hosts []host) (security, error) {
	key, certificate, err := certify(hosts)
	if err != nil {
		return security{}, err
	}
	password, trusted := rand.Text(), x509.NewCertPool()
	trusted.AddCert(certificate)
	jaas := fmt.Sprintf("org.apache.kafka.common.security.scram.ScramLoginModule required username=%q password=%q;",
		user, password)
	return security{
		protocol: "SASL_SSL",
		settings: []string{
			"listener.security.protocol.map=SASL_SSL:SASL_SSL,CONTROLLER:SASL_SSL",
			"ssl.keystore.key=" + onOneLine("PRIVATE KEY", key),
			"ssl.keystore.certificate.chain=" + onOneLine("CERTIFICATE", certificate.Raw),
			"ssl.truststore.certificates=" + onOneLine("CERTIFICATE", certificate.Raw),
			"listener.name.controller.ssl.client.auth=required",
			"sasl.enabled.mechanisms=SCRAM-SHA-512",
			"sasl.mechanism.inter.broker.protocol=SCRAM-SHA-512",
			"sasl.mechanism.controller.protocol=SCRAM-SHA-512",
			"listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=" + jaas,
			"listener.name.controller.scram-sha-512.sasl.jaas.config=" + jaas,
			"connections.max.reauth.ms=20000",
		},
		formatFlags:   []string{"--add-scram", fmt.Sprintf("SCRAM-SHA-512=[name=%s,password=%s]", user, password)},
		clientOptions: []kgo.Opt{kgo.SASL(scram.Auth{User: user, Pass: password}.AsSha512Mechanism())},
		password:      password,
		trusted:       trusted,
	}, nil
}

// certify returns a key in PKCS8, and its own certificate for the hosts.
func certify(hosts []host) ([]byte, *x509.Certificate, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, nil, err
	}
	now := time.Now()
	own := &x509.Certificate{Subject: pkix.Name{CommonName: user}, NotBefore: now, NotAfter: now.AddDate(0, 0, 7)}
	for _, h := range hosts {
		own.IPAddresses = append(own.IPAddresses, net.ParseIP(hostOf(h.broker)))
	}
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	signed, signErr := x509.CreateCertificate(rand.Reader, own, own, public, private)
	certificate, err := x509.ParseCertificate(signed)
	return key, certificate, errors.Join(keyErr, signErr, err)
}

func onOneLine(label string, der []byte) string {
	return fmt.Sprintf("-----BEGIN %[1]s----- %[2]s -----END %[1]s-----", label, base64.StdEncoding.EncodeToString(der))
}

func hostOf(address string) string {
	host, _, _ := net.SplitHostPort(address) // The addresses are this program's own.
	return host
}

// wrap leaves the handshake to the first request, whose time-out covers it.
func (s security) wrap(connection net.Conn, address string) net.Conn {
	if s.trusted == nil {
		return connection
	}
	return tls.Client(connection, &tls.Config{RootCAs: s.trusted, ServerName: hostOf(address)})
}
