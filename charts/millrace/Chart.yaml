apiVersion: v2
name: millrace
description: A cluster of Millrace workers, which copy MySQL's changes through Kafka into a warehouse
version: 0.1.0
