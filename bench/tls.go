// The certificate and the settings of the workloads over TLS.

package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"time"
)

func tlsSettings(store string) []string {
	return []string{
		"listener.security.protocol.map=SSL:SSL,CONTROLLER:PLAINTEXT",
		"inter.broker.listener.name=SSL",
		"ssl.keystore.type=PEM",
		"ssl.keystore.location=" + store,
		"ssl.truststore.type=PEM",
		"ssl.truststore.location=" + store,
		"ssl.cipher.suites=TLS_AES_128_GCM_SHA256",
	}
}

// writeStore makes a key and a certificate for loopback, and returns a client's trust in them.
func writeStore(path string) (*tls.Config, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	own := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "bench"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now(),
		NotAfter:    time.Now().AddDate(0, 0, 7),
	}
	certificate, signErr := x509.CreateCertificate(rand.Reader, own, own, key.Public(), key)
	encodedKey, keyErr := x509.MarshalPKCS8PrivateKey(key)
	store := append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: encodedKey}),
		pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})...)
	config := &tls.Config{RootCAs: x509.NewCertPool()}
	config.RootCAs.AppendCertsFromPEM(store)
	return config, errors.Join(signErr, keyErr, os.WriteFile(path, store, 0o600))
}
