// SPDX-License-Identifier: Apache-2.0

package fpgalease.test;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.File;
import java.security.PrivilegedExceptionAction;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.security.SecurityUtil;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.security.token.Token;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateResponse;
import org.apache.hadoop.yarn.api.records.ApplicationId;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.ContainerRetryContext;
import org.apache.hadoop.yarn.api.records.ContainerRetryPolicy;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.ExecutionType;
import org.apache.hadoop.yarn.api.records.ExecutionTypeRequest;
import org.apache.hadoop.yarn.api.records.LocalResource;
import org.apache.hadoop.yarn.api.records.LocalResourceType;
import org.apache.hadoop.yarn.api.records.LocalResourceVisibility;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceSizing;
import org.apache.hadoop.yarn.api.records.SchedulingRequest;
import org.apache.hadoop.yarn.api.records.URL;
import org.apache.hadoop.yarn.api.records.YarnApplicationAttemptState;
import org.apache.hadoop.yarn.client.api.AMRMClient;
import org.apache.hadoop.yarn.client.api.NMClient;
import org.apache.hadoop.yarn.client.api.NMTokenCache;
import org.apache.hadoop.yarn.client.api.YarnClient;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.apache.hadoop.yarn.util.Records;
import org.apache.hadoop.yarn.util.constraint.PlacementConstraintParser;

/** One user's application master. It knows nothing of fpgalease, as real ones do not. */
final class Master {
  private final UserGroupInformation user;
  private final AMRMClient<AMRMClient.ContainerRequest> scheduler = AMRMClient.createAMRMClient();
  private final NMClient nodes = NMClient.createNMClient();
  private final Map<Long, AMRMClient.ContainerRequest> asked = new HashMap<>();
  private final Map<Long, Container> granted = new HashMap<>();
  private final Map<String, ContainerStatus> ended = new HashMap<>();
  private int requests;

  Master(Configuration conf, String name) throws Exception {
    user = UserGroupInformation.createRemoteUser(name);
    user.doAs((PrivilegedExceptionAction<Object>) () -> {
      Token<AMRMTokenIdentifier> token = submit(conf);
      SecurityUtil.setTokenService(token, conf.getSocketAddr(
          "yarn.resourcemanager.scheduler.address", null, 0));
      user.addToken(token);
      NMTokenCache tokens = new NMTokenCache();
      scheduler.setNMTokenCache(tokens);
      scheduler.init(conf);
      scheduler.start();
      nodes.setNMTokenCache(tokens);
      nodes.init(conf);
      nodes.start();
      return scheduler.registerApplicationMaster("localhost", 0, "");
    });
  }

  private static Token<AMRMTokenIdentifier> submit(Configuration conf) throws Exception {
    try (YarnClient client = YarnClient.createYarnClient()) {
      client.init(conf);
      client.start();
      ApplicationSubmissionContext application =
          client.createApplication().getApplicationSubmissionContext();
      application.setUnmanagedAM(true);
      application.setAMContainerSpec(Records.newRecord(ContainerLaunchContext.class));
      ApplicationId id = client.submitApplication(application);
      while (client.getApplicationAttempts(id).stream().noneMatch(attempt ->
          attempt.getYarnApplicationAttemptState() == YarnApplicationAttemptState.LAUNCHED)) {
        Thread.sleep(50);
      }
      return client.getAMRMToken(id);
    }
  }

  Object obey(String verb, JsonNode order) throws Exception {
    return user.doAs((PrivilegedExceptionAction<Object>) () -> {
      if (verb.equals("ask")) {
        return ask(order);
      }
      heartbeat();
      Container container = granted.get(order.get("request").asLong());
      switch (verb) {
        case "granted":
          return container == null ? null : container.getId().toString();
        case "start":
          return nodes.startContainer(container, launch(order));
        case "stop":
          nodes.stopContainer(container.getId(), container.getNodeId());
          return null;
        case "ended":
          ContainerStatus status = ended.get(container.getId().toString());
          return status == null ? null
              : Arrays.<Object>asList(status.getExitStatus(), status.getDiagnostics());
        default:
          throw new IllegalArgumentException(verb);
      }
    });
  }

  private long ask(JsonNode order) throws Exception {
    Resource size = Resource.newInstance(128, 1);
    order.get("resources").fields().forEachRemaining(
        resource -> size.setResourceValue(resource.getKey(), resource.getValue().asLong()));
    long id = ++requests;
    Priority priority = Priority.newInstance(0);
    if (order.hasNonNull("placement")) {
      scheduler.addSchedulingRequests(Collections.singleton(SchedulingRequest.newBuilder()
          .allocationRequestId(id).priority(priority)
          .resourceSizing(ResourceSizing.newInstance(1, size))
          .placementConstraintExpression(
              PlacementConstraintParser.parseExpression(order.get("placement").asText()).build())
          .build()));
    } else {
      ExecutionType type = ExecutionType.valueOf(order.get("execution").asText());
      asked.put(id, new AMRMClient.ContainerRequest(size, null, null, priority, id, true, null,
          ExecutionTypeRequest.newInstance(type, true)));
      scheduler.addContainerRequest(asked.get(id));
    }
    // Given both kinds of request in one heartbeat, the scheduler drops the scheduling requests.
    heartbeat();
    return id;
  }

  private void heartbeat() throws Exception {
    AllocateResponse response = scheduler.allocate(0);
    for (Container container : response.getAllocatedContainers()) {
      granted.put(container.getAllocationRequestId(), container);
      AMRMClient.ContainerRequest request = asked.remove(container.getAllocationRequestId());
      if (request != null) {
        scheduler.removeContainerRequest(request);
      }
    }
    for (ContainerStatus status : response.getCompletedContainersStatuses()) {
      ended.putIfAbsent(status.getContainerId().toString(), status);
    }
  }

  private static ContainerLaunchContext launch(JsonNode order) {
    Map<String, String> environment = new HashMap<>();
    order.get("env").fields().forEachRemaining(
        variable -> environment.put(variable.getKey(), variable.getValue().asText()));
    Map<String, LocalResource> files = new HashMap<>();
    order.get("files").fields().forEachRemaining(link -> {
      File file = new File(link.getValue().asText());
      files.put(link.getKey(), LocalResource.newInstance(URL.fromURI(file.toURI()),
          LocalResourceType.FILE, LocalResourceVisibility.APPLICATION, file.length(),
          file.lastModified()));
    });
    ContainerRetryContext retry = ContainerRetryContext.newInstance(
        ContainerRetryPolicy.RETRY_ON_ALL_ERRORS, null, order.get("retries").asInt(), 0);
    return ContainerLaunchContext.newInstance(files, environment,
        Collections.singletonList(order.get("command").asText()), null, null, null, retry);
  }
}
