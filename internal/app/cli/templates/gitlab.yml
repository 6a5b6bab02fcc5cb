# Keep this name. GitLab refuses the bot's check, reviewkit, if a job has its name.
reviewkit-event:
  image: golang:1.26
  stage: test
  needs: []
  inherit:
    default: [tags]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event" && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
  variables:
    GIT_DEPTH: "0"
  resource_group: reviewkit-$CI_MERGE_REQUEST_IID
  script:
    - git init -q /tmp/reviewkit
    - git -C /tmp/reviewkit fetch --depth 1 "$CI_SERVER_PROTOCOL://gitlab-ci-token:$CI_JOB_TOKEN@$CI_SERVER_FQDN/YOUR-ACCOUNT/reviewkit.git" COMMIT
    - git -C /tmp/reviewkit checkout -q FETCH_HEAD
    - go install -C /tmp/reviewkit ./examples/reviewkit
    - reviewkit review "$CI_MERGE_REQUEST_PROJECT_URL/-/merge_requests/$CI_MERGE_REQUEST_IID" --post --format codequality > gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
