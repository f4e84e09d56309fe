# Checks that users cannot see or change each other's tasks. Run it with:
#   lzcres dev --run "@@run@@" -- lzcres test
steps:
  - call: add_task
    args: {title: "Milk ${unique}"}  # differs in each run, so your own tasks never match
    expect: {result: {title: "Milk ${unique}", done: false}}
    save: {task: id}

  - name: The guest does not see the owner's task
    call: list_tasks
    as: guest
    args: {include_done: true}
    expect: {not_contains: "${unique}"}

  - name: The guest cannot finish it
    call: finish_task
    as: guest
    args: {task_id: "${task}"}
    expect: {error: true}

  - name: The guest cannot delete it
    call: delete_task
    as: guest
    args: {task_id: "${task}"}
    expect: {error: true}

  - name: The owner still has it
    call: list_tasks
    expect: {result: {tasks: [{id: "${task}", done: false}]}}

  - call: delete_task
    args: {task_id: "${task}"}
    always: true  # clean up, even after a failed step
