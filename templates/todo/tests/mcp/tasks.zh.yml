# 检查用户之间看不到、也改不了对方的任务。运行方法：
#   lzcres dev --run "@@run@@" -- lzcres test
steps:
  - call: add_task
    args: {title: "Milk ${unique}"}  # 每次运行都不同，不会与你自己的任务混淆
    expect: {result: {title: "Milk ${unique}", done: false}}
    save: {task: id}

  - name: 访客看不到所有者的任务
    call: list_tasks
    as: guest
    args: {include_done: true}
    expect: {not_contains: "${unique}"}

  - name: 访客不能完成它
    call: finish_task
    as: guest
    args: {task_id: "${task}"}
    expect: {error: true}

  - name: 访客不能删除它
    call: delete_task
    as: guest
    args: {task_id: "${task}"}
    expect: {error: true}

  - name: 所有者的任务还在
    call: list_tasks
    expect: {result: {tasks: [{id: "${task}", done: false}]}}

  - call: delete_task
    args: {task_id: "${task}"}
    always: true  # 即使前面的步骤失败，也要清理
