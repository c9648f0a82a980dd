package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"
)

// sendToCoordinator makes one attempt at a request to a group's coordinator.
// check returns the reply's error. After a transient failure the coordinator is looked up again.
func sendToCoordinator[Q, R any](ctx context.Context, c *Client, group string, extraWait time.Duration,
	method call[Q, R], request Q, check func(R) error,
) (reply R, err error) {
	address, err := c.coordinator(ctx, group)
	if err != nil {
		return reply, err
	}
	reply, err = send(ctx, c, address, extraWait, method, request)
	if err == nil {
		err = check(reply)
	}
	if IsTransient(err) {
		c.mu.Lock()
		delete(c.coordinators, group)
		c.mu.Unlock()
	}
	return reply, err
}

func (c *Client) coordinator(ctx context.Context, group string) (string, error) {
	c.mu.Lock()
	address, ok := c.coordinators[group]
	c.mu.Unlock()
	if ok {
		return address, nil
	}
	reply, err := sendToAny(ctx, c, (*sarama.Broker).FindCoordinator, &sarama.FindCoordinatorRequest{Version: 2, CoordinatorKey: group})
	if err == nil {
		err = errorOf(reply.Err)
	}
	if err != nil {
		return "", fmt.Errorf("finding the coordinator of group %s: %w", group, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.coordinators[group] = reply.Coordinator.Addr()
	return reply.Coordinator.Addr(), nil
}

// GroupMember is one member of a group.
type GroupMember struct {
	ID string
	// ClientID and ClientHost are known only from [Client.DescribeGroup].
	ClientID, ClientHost string
	Metadata             []byte
}

// DescribeGroup lists a group's members. Their metadata is empty during a rebalance.
func (c *Client) DescribeGroup(ctx context.Context, group string) ([]GroupMember, error) {
	return retry(ctx, c, func() (members []GroupMember, err error) {
		request := &sarama.DescribeGroupsRequest{Version: 4, Groups: []string{group}}
		_, err = sendToCoordinator(ctx, c, group, 0, (*sarama.Broker).DescribeGroups, request, func(reply *sarama.DescribeGroupsResponse) error {
			if len(reply.Groups) != 1 {
				return sarama.ErrIncompleteResponse
			}
			for id, member := range reply.Groups[0].Members {
				members = append(members, GroupMember{ID: id, ClientID: member.ClientId, ClientHost: member.ClientHost, Metadata: member.MemberMetadata})
			}
			return errorOf(reply.Groups[0].Err)
		})
		return members, err
	})
}

// RemoveMember takes a member out of its group, which starts a rebalance at
// once. A member that has gone already is no error.
func (c *Client) RemoveMember(ctx context.Context, group, memberID string) error {
	request := &sarama.LeaveGroupRequest{Version: 2, GroupId: group, MemberId: memberID}
	_, err := sendToCoordinator(ctx, c, group, 0, (*sarama.Broker).LeaveGroup, request, func(reply *sarama.LeaveGroupResponse) error {
		return errorOf(reply.Err)
	})
	if errors.Is(err, sarama.ErrUnknownMemberId) {
		return nil
	}
	return err
}

// JoinGroup makes one attempt. A reply that holds an error code is returned along with that error.
func (c *Client) JoinGroup(ctx context.Context, group GroupConfig, request *sarama.JoinGroupRequest) (*sarama.JoinGroupResponse, error) {
	return sendToCoordinator(ctx, c, group.ID, group.RebalanceTimeout, (*sarama.Broker).JoinGroup, request,
		func(reply *sarama.JoinGroupResponse) error { return errorOf(reply.Err) })
}

// SyncGroup makes one attempt.
func (c *Client) SyncGroup(ctx context.Context, group GroupConfig, request *sarama.SyncGroupRequest) (*sarama.SyncGroupResponse, error) {
	return sendToCoordinator(ctx, c, group.ID, group.RebalanceTimeout, (*sarama.Broker).SyncGroup, request,
		func(reply *sarama.SyncGroupResponse) error { return errorOf(reply.Err) })
}

// Heartbeat makes one attempt.
func (c *Client) Heartbeat(ctx context.Context, group, memberID string, generation int32) error {
	request := &sarama.HeartbeatRequest{Version: 3, GroupId: group, GenerationId: generation, MemberId: memberID}
	_, err := sendToCoordinator(ctx, c, group, 0, (*sarama.Broker).Heartbeat, request,
		func(reply *sarama.HeartbeatResponse) error { return errorOf(reply.Err) })
	return err
}
