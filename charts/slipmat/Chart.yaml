apiVersion: v2
name: slipmat
description: A self-hosted music library for DJs, on your own RabbitMQ, PostgreSQL, MongoDB, Qdrant and Keycloak.
type: application
version: 0.1.0
appVersion: "0.1.0"
kubeVersion: ">=1.30.0-0"
