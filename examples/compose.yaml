# Kafka, MySQL, an S3 server and a worker, for trying things out. From this folder:
#
#   export MILLRACE_PASSWORD=$(openssl rand -hex 16) # of the REST API's user admin
#   docker compose up --build --detach
#   sed 's/127.0.0.1:9092/kafka:9092/; s/127.0.0.1/mysql/' mysql-source.json |
#     curl -u "admin:$MILLRACE_PASSWORD" -H 'Content-Type: application/json' -d @- http://127.0.0.1:8083/connectors
#   sed 's/127.0.0.1/s3/' s3-sink.json |
#     curl -u "admin:$MILLRACE_PASSWORD" -H 'Content-Type: application/json' -d @- http://127.0.0.1:8083/connectors
services:
  worker:
    build: ..
    image: millrace:dev
    ports: ["127.0.0.1:8083:8083"]
    depends_on: [kafka, mysql, s3]
    restart: on-failure
    # These are the variables of Debezium's image. kubernetes.yaml has those of Confluent's.
    environment:
      BOOTSTRAP_SERVERS: kafka:9092
      GROUP_ID: millrace
      CONFIG_STORAGE_TOPIC: millrace-configs
      OFFSET_STORAGE_TOPIC: millrace-offsets
      STATUS_STORAGE_TOPIC: millrace-status
      OFFSET_FLUSH_INTERVAL_MS: "5000"
      CONNECT_SCHEDULED_REBALANCE_MAX_DELAY_MS: "0"
      CONNECT_MILLRACE_AUTO_RESTART_ENABLE: "true" # The account and the bucket may come after the connectors.
      CONNECT_REST_EXTENSION_CLASSES: org.apache.kafka.connect.rest.basic.auth.extension.BasicAuthSecurityRestExtension
      CONNECT_JAVA_SECURITY_AUTH_LOGIN_CONFIG: /etc/millrace/login/rest.jaas
    configs:
      - { source: jaas, target: /etc/millrace/login/rest.jaas }
      - { source: accounts, target: /etc/millrace/login/accounts }

  kafka:
    image: apache/kafka:4.3.1
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"

  mysql:
    image: mysql:8.4
    command: [--gtid-mode=ON, --enforce-gtid-consistency=ON]
    ports: ["127.0.0.1:3306:3306"]
    environment:
      MYSQL_ROOT_PASSWORD: root
    configs:
      - { source: shop, target: /docker-entrypoint-initdb.d/shop.sql }

  s3:
    image: chrislusf/seaweedfs:4.18
    command: [server, -s3, -s3.port=9000, -ip.bind=0.0.0.0, -master.telemetry=false]
    ports: ["127.0.0.1:9000:9000"]
    environment:
      AWS_ACCESS_KEY_ID: millrace
      AWS_SECRET_ACCESS_KEY: millrace-secret

  bucket:
    image: curlimages/curl
    depends_on: [s3]
    command: [
      --fail, --retry, "30", --retry-all-errors, --retry-delay, "2", --aws-sigv4, "aws:amz:us-east-1:s3",
      --user, "millrace:millrace-secret", --request, PUT, "http://s3:9000/warehouse",
    ]

configs:
  jaas:
    content: |
      KafkaConnect {
        org.apache.kafka.connect.rest.basic.auth.extension.PropertyFileLoginModule required file="/etc/millrace/login/accounts";
      };
  accounts:
    content: admin=${MILLRACE_PASSWORD:?choose a password for the REST API}
  shop:
    content: |
      CREATE USER 'cdc'@'%' IDENTIFIED BY 'cdc';
      GRANT SELECT, RELOAD, SHOW DATABASES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO 'cdc'@'%';
      CREATE DATABASE shop;
      CREATE TABLE shop.orders_0 (id BIGINT PRIMARY KEY, amount DECIMAL(12,2), status VARCHAR(20));
      INSERT INTO shop.orders_0 VALUES (1, 12.30, 'new');
