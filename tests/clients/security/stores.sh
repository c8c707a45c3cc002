#!/usr/bin/env bash
# Makes the tests' keys and stores in the working directory, with the commands that operators use.
set -euo pipefail

keytool() {
  command keytool -J-XX:TieredStopAtLevel=1 -J-XX:+UseSerialGC -noprompt -storepass store-secret "$@"
}

# certify NAME [OPTION...]: without extensions, OpenSSL before 3.2 makes a certificate of version 1.
certify() {
  openssl x509 -req -in "$1.csr" -CA ca.crt -CAkey ca.key -CAcreateserial -days 2 -out "$1.crt" "${@:2}"
}

# request NAME SUBJECT [OPTION...]
request() {
  openssl req -nodes -keyout "$1.key" -out "$1.csr" -subj "$2" "${@:3}"
}

openssl req -x509 -newkey rsa:2048 -nodes -keyout ca.key -out ca.crt -days 2 -subj /CN=authority
keytool -importcert -keystore trust.jks -storetype JKS -alias ca -file ca.crt
keytool -importcert -keystore trust.p12 -alias ca -file ca.crt

# The common recipe: the key never leaves its store, and the host is named only by the common name.
recipe=(-keystore recipe.jks -storetype JKS -keypass key-secret)
keytool -genkeypair "${recipe[@]}" -alias node -keyalg RSA -keysize 2048 \
  -dname 'EMAILADDRESS=ops@example.org, CN=localhost, OU="Streams, Inc.", L=Zürich, DC=example'
keytool -certreq "${recipe[@]}" -alias node -file recipe.csr
certify recipe
keytool -importcert "${recipe[@]}" -alias ca -file ca.crt
keytool -importcert "${recipe[@]}" -alias node -file recipe.crt
keytool -importkeystore -srckeystore recipe.jks -srcstorepass store-secret -srcalias node -srckeypass key-secret \
  -destkeystore keytool.p12 -destkeypass store-secret

request node /CN=node -newkey rsa:2048
certify node -extfile <(echo subjectAltName=DNS:localhost,IP:127.0.0.1)
request alice /O=Tests/CN=alice -newkey ec -pkeyopt ec_paramgen_curve:P-256
certify alice

export_store() {
  openssl pkcs12 -export -inkey node.key -in node.crt -certfile ca.crt -passout pass:store-secret "$@"
}
export_store -out openssl.p12
export_store -out legacy.p12 -keypbe PBE-SHA1-3DES -certpbe PBE-SHA1-3DES -macalg sha1

encrypt() {
  openssl pkcs8 -topk8 -in node.key -passout pass:key-secret "$@"
  cat ca.crt node.crt
}
encrypt -v2 aes256 >aes.pem
encrypt -v2 des3 >des.pem
encrypt -v1 PBE-SHA1-3DES >java.pem
cat <(openssl rsa -in node.key -traditional) node.crt >pkcs1.pem
cat <(openssl rsa -in node.key -traditional -aes256 -passout pass:key-secret) node.crt >traditional.pem
openssl req -x509 -newkey rsa:1024 -nodes -keyout - -subj /CN=weak >weak.pem
