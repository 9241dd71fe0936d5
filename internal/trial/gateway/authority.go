package gateway

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"sync"
	"time"
)

// certificateAuthority signs for any host. Its key never leaves this process, and
// only sandboxes are told to trust it.
type certificateAuthority struct {
	certificate  *x509.Certificate
	pem          []byte
	key, hostKey *ecdsa.PrivateKey
}

var authority = sync.OnceValue(func() *certificateAuthority {
	ca := &certificateAuthority{
		key:     must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
		hostKey: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)),
	}
	template := &x509.Certificate{
		// The name does not tell an agent that it is being tested.
		Subject:   pkix.Name{CommonName: "Local Proxy CA"},
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(10, 0, 0),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der := must(x509.CreateCertificate(rand.Reader, template, template, ca.key.Public(), ca.key))
	ca.certificate = must(x509.ParseCertificate(der))
	ca.pem = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	return ca
})

// must is for steps whose inputs are fixed, and which cannot fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (ca *certificateAuthority) issue(host string) (*tls.Certificate, error) {
	template := &x509.Certificate{
		Subject:   pkix.Name{Organization: []string{"Local Proxy"}},
		NotBefore: time.Now().AddDate(0, 0, -1), NotAfter: time.Now().AddDate(0, 1, 0),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	address := net.ParseIP(host)
	if address != nil {
		template.IPAddresses = []net.IP{address}
	} else {
		template.DNSNames = []string{host}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, ca.certificate, ca.hostKey.Public(), ca.key)
	if err != nil {
		return nil, fmt.Errorf("issue a certificate: %w", err)
	}
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: ca.hostKey}, nil
}
