// Package group runs Kafka's group membership protocol: joining, heartbeats and commits. Workers use it to form
// a cluster, and sink tasks to share partitions, for which it also holds the assignment.
package group

import (
	"context"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"github.com/millrace-cdc/millrace/internal/kafka"
)

// ErrEvicted means that the group no longer knows the member, so whatever it
// owned may have been given to others.
var ErrEvicted = errors.New("the group has dropped this member")

// Protocol is a way of sharing work that a member offers. Metadata is what the
// leader needs to know about the member if the group chooses it.
type Protocol struct {
	Name     string
	Metadata []byte
}

// Round is one round of a rebalance, as its leader sees it.
type Round struct {
	Generation int32
	Protocol   string
	LeaderID   string
	Members    []kafka.GroupMember
}

// Assigner returns each member's assignment by its id.
type Assigner func(ctx context.Context, round Round) (map[string][]byte, error)

// Member takes part in a group of any protocol type. One goroutine drives it.
type Member struct {
	client       *kafka.Client
	config       kafka.GroupConfig
	protocolType string
	id           string
	current      *Generation
	// usedFallback means that a round of the present join has chosen a protocol other than the member's first.
	usedFallback bool

	isPredecessor func(self, other kafka.GroupMember) bool
}

// NewMember returns a member that has not joined yet.
func NewMember(client *kafka.Client, config kafka.GroupConfig, protocolType string) *Member {
	return &Member{client: client, config: config, protocolType: protocolType}
}

// Join ends the current generation and takes part in a rebalance, calling
// assign if this member leads it. After [ErrEvicted] or a transient error the
// caller may join again.
func (m *Member) Join(ctx context.Context, protocols []Protocol, assign Assigner) (*Generation, error) {
	m.endGeneration()
	m.usedFallback = false
	for {
		generation, err := m.joinOnce(ctx, protocols, assign)
		switch {
		case err == nil:
			m.current = generation
			generation.startHeartbeats()
			return generation, nil
		case errors.Is(err, sarama.ErrMemberIdRequired):
			defer m.startRemovingPredecessors(ctx)()
		case errors.Is(err, sarama.ErrRebalanceInProgress), errors.Is(err, sarama.ErrIllegalGeneration):
		case errors.Is(err, sarama.ErrUnknownMemberId):
			m.id = ""
			return nil, ErrEvicted
		default:
			return nil, fmt.Errorf("joining group %s: %w%s", m.config.ID, err, joinRemedy(err))
		}
	}
}

func joinRemedy(err error) string {
	switch {
	case errors.Is(err, sarama.ErrInvalidSessionTimeout):
		return "; set session.timeout.ms within the broker's group.min.session.timeout.ms and group.max.session.timeout.ms"
	case errors.Is(err, sarama.ErrInconsistentGroupProtocol):
		return "; other clients use this group.id for something else, so choose another"
	default:
		return ""
	}
}

func (m *Member) joinOnce(ctx context.Context, protocols []Protocol, assign Assigner) (*Generation, error) {
	round, err := m.enterRound(ctx, protocols)
	if err != nil {
		return nil, err
	}
	if round.Protocol != protocols[0].Name {
		m.usedFallback = true
	}
	request := &sarama.SyncGroupRequest{Version: 3, GroupId: m.config.ID, GenerationId: round.Generation, MemberId: m.id}
	if round.LeaderID == m.id {
		assignments, err := assign(ctx, round)
		if err != nil {
			return nil, err
		}
		for id, assignment := range assignments {
			request.AddGroupAssignment(id, assignment)
		}
	}
	reply, err := m.client.SyncGroup(ctx, m.config, request)
	if err != nil {
		return nil, err
	}
	return &Generation{
		ID: round.Generation, MemberID: m.id, IsLeader: round.LeaderID == m.id, Protocol: round.Protocol, Preferred: !m.usedFallback,
		Assignment: reply.MemberAssignment, client: m.client, config: m.config,
	}, nil
}

func (m *Member) enterRound(ctx context.Context, protocols []Protocol) (Round, error) {
	request := &sarama.JoinGroupRequest{
		Version: 5, GroupId: m.config.ID, MemberId: m.id, ProtocolType: m.protocolType,
		SessionTimeout:   int32(m.config.SessionTimeout.Milliseconds()),
		RebalanceTimeout: int32(m.config.RebalanceTimeout.Milliseconds()),
	}
	for _, protocol := range protocols {
		request.AddGroupProtocol(protocol.Name, protocol.Metadata)
	}
	reply, err := m.client.JoinGroup(ctx, m.config, request)
	if err == nil || errors.Is(err, sarama.ErrMemberIdRequired) {
		m.id = reply.MemberId
	}
	if err != nil {
		return Round{}, err
	}
	round := Round{Generation: reply.GenerationId, Protocol: reply.GroupProtocol, LeaderID: reply.LeaderId}
	for _, member := range reply.Members {
		round.Members = append(round.Members, kafka.GroupMember{ID: member.MemberId, Metadata: member.Metadata})
	}
	return round, nil
}

// Leave gives up the membership. A later Join gets a new member id, which
// fences any request that is still under way with the old one.
func (m *Member) Leave(ctx context.Context) error {
	m.endGeneration()
	id := m.id
	m.id = ""
	if id == "" {
		return nil
	}
	return m.client.RemoveMember(ctx, m.config.ID, id)
}

func (m *Member) endGeneration() {
	if m.current != nil {
		m.current.stopHeartbeats()
		m.current = nil
	}
}
