apiVersion: v2
name: wakelat
description: Says why a node's services are slow, and who is to blame
type: application
version: 0.2.0
appVersion: 0.2.0
