//! Reads the CPU time and memory of a process from Linux's `/proc`. Both are 0 after it has exited.

/// `USER_HZ`, which is part of the kernel's interface.
const TICKS_PER_SECOND: f64 = 100.0;

/// Indices among the fields of `stat` that follow the command name, which may contain spaces.
const UTIME_INDEX: usize = 11;
const CUTIME_INDEX: usize = 13;

/// Returns the user and system time of `process_id`.
pub fn read_cpu_seconds(process_id: u32) -> f64 {
    sum_user_and_system_seconds(process_id, UTIME_INDEX)
}

/// Returns the user and system time of the children that this process has reaped.
pub fn read_children_cpu_seconds() -> f64 {
    sum_user_and_system_seconds(std::process::id(), CUTIME_INDEX)
}

/// Returns the ids of this process's running children.
pub fn list_child_processes() -> Vec<u32> {
    let is_child = |process_id: &u32| {
        let status = read_proc_file(*process_id, "status");
        let parent = status.lines().find_map(|line| line.strip_prefix("PPid:"));
        parent.and_then(|parent| parent.trim().parse().ok()) == Some(std::process::id())
    };
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).filter(is_child).collect()
}

/// Returns the value of `field` in `status`: `VmRSS`, `RssAnon`, or the peak `VmHWM`.
pub fn read_memory_mib(process_id: u32, field: &str) -> f64 {
    let status = read_proc_file(process_id, "status");
    let line = status.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':'));
    line.into_iter().flat_map(parse_numbers).sum::<f64>() / 1024.0
}

fn sum_user_and_system_seconds(process_id: u32, user_time_index: usize) -> f64 {
    let stat = read_proc_file(process_id, "stat");
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    fields.skip(user_time_index).take(2).flat_map(parse_numbers).sum::<f64>() / TICKS_PER_SECOND
}

fn parse_numbers(line: &str) -> impl Iterator<Item = f64> {
    line.split_whitespace().filter_map(|word| word.parse().ok())
}

fn read_proc_file(process_id: u32, file_name: &str) -> String {
    std::fs::read_to_string(format!("/proc/{process_id}/{file_name}")).unwrap_or_default()
}
