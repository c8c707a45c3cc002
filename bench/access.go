// The cost of authorizing and metering each request. Compare it with `single`.

package main

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const aclsPerRequest = 1_000

var guardedRecords = workload{
	name:  "single-guarded",
	title: "One 100 B record a request with 100,000 ACLs and two quotas",
	cluster: clusterSpec{nodes: 1, settings: []string{
		"authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"allow.everyone.if.no.acl.found=true",
	}},
	rows: []row{{figure: cpuPerRecord}, {figure: wallPerRecord}},
	method: warm(func(ctx context.Context, c *cluster, s scale) (round, error) {
		for request := range s.of(100_000 / aclsPerRequest) {
			if err := c.createACLs(ctx, request*aclsPerRequest); err != nil {
				return nil, fmt.Errorf("creating ACLs: %w", err)
			}
		}
		if err := c.setAmpleQuotas(ctx); err != nil {
			return nil, fmt.Errorf("setting quotas: %w", err)
		}
		return recordRounds(singleLoad, 40_000, nil)(ctx, c, s)
	}),
}

// createACLs adds literal and prefixed ACLs whose names begin as the workload's topic does. The first of all lets
// the producers write to it.
func (c *cluster) createACLs(ctx context.Context, first int) error {
	request := kmsg.NewPtrCreateACLsRequest()
	for number := first; number < first+aclsPerRequest; number++ {
		acl := kmsg.NewCreateACLsRequestCreation()
		acl.ResourceType, acl.Host = kmsg.ACLResourceTypeTopic, "*"
		acl.Operation, acl.PermissionType = kmsg.ACLOperationAll, kmsg.ACLPermissionTypeAllow
		acl.ResourceName, acl.Principal = fmt.Sprintf("rec%d", number), fmt.Sprintf("User:%d", number)
		if number == 0 {
			acl.ResourceName, acl.Principal = "rec", "User:ANONYMOUS"
		}
		if number%2 == 0 {
			acl.ResourcePatternType = kmsg.ACLResourcePatternTypePrefixed
		}
		request.Creations = append(request.Creations, acl)
	}
	response, err := request.RequestWith(ctx, c.admin)
	if err != nil {
		return err
	}
	for _, result := range response.Results {
		if err := kerr.ErrorForCode(result.ErrorCode); err != nil {
			return err
		}
	}
	return nil
}

// setAmpleQuotas has every user's bytes and request time counted, against rates that nothing reaches.
func (c *cluster) setAmpleQuotas(ctx context.Context) error {
	request := kmsg.NewPtrAlterClientQuotasRequest()
	request.Entries = []kmsg.AlterClientQuotasRequestEntry{{
		Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "user"}},
		Ops: []kmsg.AlterClientQuotasRequestEntryOp{
			{Key: "producer_byte_rate", Value: 100 * gigabyte},
			{Key: "request_percentage", Value: 100_000},
		},
	}}
	response, err := request.RequestWith(ctx, c.admin)
	if err == nil && len(response.Entries) > 0 {
		err = kerr.ErrorForCode(response.Entries[0].ErrorCode)
	}
	return err
}
