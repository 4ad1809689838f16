//! The rate limiter against simulated token buckets, on a paused clock.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use futures::future::join_all;
use tokio::time::{Instant, sleep};

use super::*;

const REMAINING_WRITES: &str = "x-ms-ratelimit-remaining-subscription-writes";

struct TokenBucket {
    token_count: f64,
    capacity: f64,
    refill_per_second: f64,
    refilled_at: Instant,
    throttled_count: usize,
}

impl TokenBucket {
    fn new(capacity: f64, refill_per_second: f64) -> Arc<Mutex<Self>> {
        Arc::new(Mutex::new(Self {
            token_count: capacity,
            capacity,
            refill_per_second,
            refilled_at: Instant::now(),
            throttled_count: 0,
        }))
    }

    fn try_take_token(&mut self) -> bool {
        self.token_count = self.capacity.min(
            self.token_count + self.refilled_at.elapsed().as_secs_f64() * self.refill_per_second,
        );
        self.refilled_at = Instant::now();
        let has_token = self.token_count >= 1.0;
        if has_token {
            self.token_count -= 1.0;
        } else {
            self.throttled_count += 1;
        }
        has_token
    }
}

struct MockSubscription {
    mock: Arc<MockTransport>,
    reads: Arc<Mutex<TokenBucket>>,
    writes: Arc<Mutex<TokenBucket>>,
}

impl MockSubscription {
    /// ARM's documented buckets, with their capacity and rate multiplied by `scale`.
    fn new(scale: f64) -> Self {
        let reads = TokenBucket::new(250.0 * scale, 25.0 * scale);
        let writes = TokenBucket::new(200.0 * scale, 10.0 * scale);
        let buckets = [("reads", reads.clone()), ("writes", writes.clone())];
        let mock = MockTransport::from_handler(move |request| {
            let (kind, bucket) = &buckets[usize::from(request.method != "GET")];
            let mut bucket = bucket.lock();
            let response = if bucket.try_take_token() {
                create_response(200, json!({}))
            } else {
                create_error_response(429, "SubscriptionRequestsThrottled")
                    .with_header("retry-after", 1)
            };
            response.with_header(
                &format!("x-ms-ratelimit-remaining-subscription-{kind}"),
                bucket.token_count as u32,
            )
        });
        Self { mock, reads, writes }
    }

    fn throttled_count(&self) -> usize {
        self.reads.lock().throttled_count + self.writes.lock().throttled_count
    }

    /// Returns the duration in seconds of 1,000 creates. A throttled reconcile restarts from its first
    /// GET, as it does in the reconciler.
    async fn time_1000_creates(&self, replica_count: usize, workers_per_replica: usize) -> f64 {
        let (started_at, started_count) = (Instant::now(), Arc::new(AtomicUsize::new(0)));
        let clients = std::iter::repeat_with(|| self.mock.create_client()).take(replica_count);
        let workers = clients.flat_map(|client| vec![client; workers_per_replica]).map(|client| {
            let started_count = started_count.clone();
            tokio::spawn(async move {
                let id = build_resource_id("Microsoft.A");
                let reconcile = async || {
                    client.get(&id, API_VERSION).await?;
                    send_put(&client, &id).await?;
                    client.get(&id, API_VERSION).await
                };
                while started_count.fetch_add(1, Ordering::Relaxed) < 1000 {
                    while let Err(error) = reconcile().await {
                        assert!(error.is_throttled(), "{error}");
                        sleep(error.retry_after().unwrap()).await;
                    }
                }
            })
        });
        join_all(workers).await.into_iter().for_each(Result::unwrap);
        let seconds = started_at.elapsed().as_secs_f64();
        println!(
            "{replica_count} replicas: {seconds:.1} s, {} responses with status 429",
            self.throttled_count()
        );
        seconds
    }
}

/// The bucket starts with 200 writes, and refills the other 800 at 10 per second.
const MIN_DURATION_SECONDS: f64 = 80.0;

#[tokio::test(start_paused = true)]
async fn bulk_creates_run_at_the_quota_rate_and_leave_a_reserve() {
    let arm = MockSubscription::new(1.0);
    assert!(arm.time_1000_creates(1, 32).await <= MIN_DURATION_SECONDS * 1.05);
    assert_eq!(arm.throttled_count(), 0);
    assert!(arm.writes.lock().token_count >= 15.0);
}

#[tokio::test(start_paused = true)]
async fn replicas_share_one_quota_without_coordination() {
    let arm = MockSubscription::new(1.0);
    assert!(arm.time_1000_creates(3, 32).await <= MIN_DURATION_SECONDS * 1.05);
    assert!(arm.throttled_count() <= 10);
}

#[tokio::test(start_paused = true)]
async fn quota_larger_than_the_documented_one_is_used() {
    let arm = MockSubscription::new(3.0);
    assert!(arm.time_1000_creates(1, 32).await <= 20.0);
    assert_eq!(arm.throttled_count(), 0);
}

#[tokio::test(start_paused = true)]
async fn other_client_of_the_principal_is_never_throttled() {
    let arm = MockSubscription::new(1.0);
    let other_client = async {
        loop {
            assert!(arm.writes.lock().try_take_token());
            sleep(Duration::from_millis(250)).await;
        }
    };
    tokio::select! { _ = arm.time_1000_creates(1, 32) => {}, () = other_client => {} }
    assert_eq!(arm.throttled_count(), 0);
}

#[tokio::test(start_paused = true)]
async fn requests_are_not_delayed_until_arm_reports_a_limit() {
    let (client, id, started_at) =
        (MockTransport::new_always_ok().create_client(), build_group_id("g"), Instant::now());
    for _ in 0..2 {
        assert!(join_all((0..300).map(|_| send_put(&client, &id))).await.iter().all(Result::is_ok));
    }
    assert!(started_at.elapsed() < 10 * LATENCY);
}

#[tokio::test(start_paused = true)]
async fn high_priority_requests_bypass_the_low_priority_queue() {
    let arm = MockSubscription::new(1.0);
    let (client, id) = (arm.mock.create_client(), build_group_id("g"));
    let low_priority = client.with_low_priority();
    let resync = join_all((0..32).map(|_| async {
        loop {
            low_priority.get(&id, API_VERSION).await.unwrap();
        }
    }));
    let edit = async {
        sleep(Duration::from_secs(10)).await;
        assert!(arm.mock.requests.lock().len() > 400);
        let requested_at = Instant::now();
        join_all((0..10).map(|_| client.get(&id, API_VERSION))).await.iter().all(Result::is_ok)
            && requested_at.elapsed() <= 3 * LATENCY
    };
    tokio::select! { _ = resync => {}, was_immediate = edit => assert!(was_immediate) }
}

#[tokio::test(start_paused = true)]
async fn long_retry_after_rejects_requests_locally_with_staggered_delays() {
    let throttled =
        create_error_response(429, "SubscriptionRequestsThrottled").with_header("retry-after", 30);
    let mock = MockTransport::new_always_ok();
    mock.responses.lock().push_back(throttled);
    let factory = mock.create_factory(&create_settings());
    let (client, id) = (factory.get_global_client().unwrap(), build_resource_id("Microsoft.A"));
    assert!(send_put(&client, &id).await.unwrap_err().is_throttled());

    let first = send_put(&client, &build_resource_id("Microsoft.B")).await.unwrap_err();
    let second = send_put(&client, &id).await.unwrap_err();
    assert!(first.is_throttled() && !first.was_sent() && first.was_rejected());
    assert!(Some(Duration::from_secs(30)) <= first.retry_after());
    assert!(first.retry_after() < second.retry_after());

    client.get(&id, API_VERSION).await.expect("reads have their own bucket");
    let team =
        factory.get_secret_client(&create_secret_data(&[("AZURE_CLIENT_SECRET", "s")])).unwrap();
    send_put(&team, &id).await.expect("each principal has its own bucket");
    let other_subscription_id = id.as_str().replacen("00000000-", "11111111-", 1).parse().unwrap();
    send_put(
        &client.with_subscription("11111111-0000-0000-0000-000000000000"),
        &other_subscription_id,
    )
    .await
    .expect("each subscription has its own bucket");
    sleep(first.retry_after().unwrap()).await;
    send_put(&client, &id).await.unwrap();
}

#[tokio::test(start_paused = true)]
async fn provider_429_limits_only_that_provider_and_retryable_error_limits_nothing() {
    let mock = MockTransport::new_always_ok();
    let create_429 = |code| {
        create_error_response(429, code)
            .with_header("retry-after", 30)
            .with_header(REMAINING_WRITES, 150)
    };
    mock.responses.lock().extend([create_429("TooManyRequests"), create_429("RetryableError")]);
    let (client, started_at) = (mock.create_client(), Instant::now());
    let (storage, network) =
        (build_resource_id("Microsoft.Storage"), build_resource_id("Microsoft.Network"));

    assert!(send_put(&client, &storage).await.unwrap_err().is_throttled());
    assert!(!send_put(&client, &network).await.unwrap_err().is_throttled());
    assert!(!send_put(&client, &storage).await.unwrap_err().was_sent());
    send_put(&client, &network).await.unwrap();
    assert!(started_at.elapsed() < Duration::from_secs(1));
}

#[tokio::test(start_paused = true)]
async fn adaptive_limiter_converges_on_the_provider_rate_with_few_429s() {
    // Managed identities allow two writes per second.
    let bucket = TokenBucket::new(2.0, 2.0);
    let limit = bucket.clone();
    let mock = MockTransport::from_handler(move |_| {
        if limit.lock().try_take_token() {
            create_response(200, json!({}))
        } else {
            create_error_response(429, "429").with_header("retry-after", 2)
        }
    });
    let (client, id, started_at) =
        (mock.create_client(), build_resource_id("Microsoft.A"), Instant::now());
    join_all((0..10).map(|_| async {
        for _ in 0..30 {
            while let Err(error) = send_put(&client, &id).await {
                sleep(error.retry_after().unwrap()).await;
            }
        }
    }))
    .await;
    let (seconds, throttled_count) =
        (started_at.elapsed().as_secs_f64(), bucket.lock().throttled_count);
    println!("{seconds:.1} s, {throttled_count} responses with status 429");
    assert!(seconds < 150.0 * 1.25 && throttled_count < 30);
}

#[tokio::test(start_paused = true)]
async fn fence_is_checked_after_the_queue_wait() {
    let mock =
        MockTransport::new([create_response(200, json!({})).with_header(REMAINING_WRITES, 0)]);
    let (client, id, has_lease) =
        (mock.create_client(), build_group_id("g"), AtomicBool::new(true));
    send_put(&client, &id).await.unwrap();
    let fence = || has_lease.load(Ordering::Relaxed);
    let (result, ()) =
        tokio::join!(client.send_request(Request::post(&id, API_VERSION), &fence), async {
            sleep(Duration::from_secs(1)).await;
            has_lease.store(false, Ordering::Relaxed);
        });
    let error = result.unwrap_err();
    assert!(error.reason() == &Reason::LeaseLost && !error.was_sent());
    assert_eq!(mock.list_urls().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn cancelled_requests_leave_the_wait_queue() {
    let mock = MockTransport::new_always_ok();
    mock.responses
        .lock()
        .push_back(create_response(200, json!({})).with_header(REMAINING_WRITES, 0));
    let (client, id) = (mock.create_client(), build_group_id("g"));
    send_put(&client, &id).await.unwrap();
    let queue = join_all((0..50).map(|_| send_put(&client, &id)));
    assert!(tokio::time::timeout(Duration::from_secs(1), queue).await.is_err());
    sleep(Duration::from_secs(6)).await;
    send_put(&client.with_low_priority(), &id).await.unwrap();
}
