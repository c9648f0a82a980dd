CREATE DATABASE shop;
USE shop;
CREATE TABLE items (id INT PRIMARY KEY, name VARCHAR(20) NOT NULL, price DECIMAL(6,2), made DATETIME(3));
INSERT INTO items VALUES (1, 'bolt', 0.10, NOW(3)), (2, 'nut', NULL, NULL), (3, 'washer', 30, '2020-02-29 01:02:03.5'), (4, 'pin', 0.25, NULL);
-- Debezium's total_rows is the server's estimate.
ANALYZE TABLE items;
CREATE TABLE signals (id VARCHAR(42) PRIMARY KEY, type VARCHAR(32) NOT NULL, data VARCHAR(2048));
CREATE TABLE vacant (id INT PRIMARY KEY);
