// Command api serves Acme Cloud, an invented service, from memory and on loopback only.
package main

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"flag"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"time"
)

func main() {
	port := flag.Int("port", 8443, "the port on 127.0.0.1")
	caFile := flag.String("ca", "acme-ca.pem", "where to write the certificate that clients must trust")
	flag.Parse()

	certificate, err := selfSigned()
	if err != nil {
		log.Fatal(err)
	}
	block := &pem.Block{Type: "CERTIFICATE", Bytes: certificate.Certificate[0]}
	if err := os.WriteFile(*caFile, pem.EncodeToMemory(block), 0o644); err != nil {
		log.Fatal(err)
	}
	server := http.Server{
		Addr:      fmt.Sprintf("127.0.0.1:%d", *port),
		Handler:   newCloud().routes(),
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}},
	}
	log.Fatal(server.ListenAndServeTLS("", ""))
}

func selfSigned() (tls.Certificate, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return tls.Certificate{}, err
	}
	template := &x509.Certificate{
		Subject:     pkix.Name{CommonName: "Acme Cloud"},
		DNSNames:    []string{"api.acme.test"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore:   time.Now().Add(-time.Hour),
		NotAfter:    time.Now().AddDate(0, 1, 0),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, err
}
